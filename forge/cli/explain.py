from textwrap import dedent, fill, indent

import click

from ..report.text import show, show_json, styled
from . import options


@click.command("explain")
@click.argument("id")
@options.additions
@options.common
def command(target: str | None, id: str, additions: tuple[str, ...], as_json: bool) -> None:
    """Explain one transform: fault, cause, change, example."""
    from ..additions import load_with

    transform = load_with(target, additions).transform(id)
    example = transform.example
    before, after = (dedent(code).lstrip("\n") for code in (example.before, example.after))
    if as_json:
        fields = {name: value for name, value in vars(transform).items() if name != "rewrite"}
        show_json(fields | {"example": {"path": example.path, "before": before, "after": after}})
        return
    sections = {
        "What you meet": fill(transform.fault, 86),
        "Why": fill(transform.why, 86),
        "What changes": fill(transform.change, 86),
        f"Before (a small stand-in for {example.path})": before,
        "After": after,
        "Requires": ", ".join(transform.requires),
        "When it can go": fill(transform.retire, 86),
    }
    show([f"{styled(transform.id, bold=True)}: {transform.summary}"])
    for title, text in sections.items():
        if text:
            show(["", styled(title, bold=True), indent(text.rstrip(), "  ")])
