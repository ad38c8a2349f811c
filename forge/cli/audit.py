from dataclasses import asdict

import click

from ..errors import ForgeError
from ..report.text import count, show, show_json, styled, table, warn
from . import options


@click.command("audit")
@options.source
@options.additions
@options.common
def command(
    target: str | None, source: str | None, additions: tuple[str, ...], as_json: bool
) -> None:
    """Report what the target still cannot run after the rewrite."""
    from ..additions import load_with
    from ..audit import audit
    from ..report import summary
    from .planning import Choice, plan_for

    loaded = load_with(target, additions)
    if loaded.audit is None:
        raise ForgeError(f"The target {loaded.name} has no audit.")
    plan = plan_for(loaded, source, Choice(no_plugin=True))
    if not plan.is_sound:
        show(summary.problems(plan), err=True)
        warn("The sites of drifted transforms are audited as they are.")
    kinds = audit(plan.main)
    if as_json:
        findings = {kind: [asdict(finding) for finding in found] for kind, found in kinds.items()}
        show_json(
            {"name": plan.main.tree.name, "version": str(plan.main.version), "kinds": findings}
        )
        return
    for kind, found in kinds.items():
        show([styled(f"{kind}: {count(len(found), 'site')}", bold=True)])
        show([*table([(f"{site.file}:{site.line}  {site.reason}",) for site in found]), ""])
