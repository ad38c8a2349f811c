import click

from ..report.text import show, show_json, table
from . import options


@click.command("list")
@options.additions
@options.common
def command(target: str | None, additions: tuple[str, ...], as_json: bool) -> None:
    """List the transforms."""
    from ..additions import load_with

    loaded = load_with(target, additions)
    rows = [
        {"id": transform.id, "rewrites": distribution.name, "summary": transform.summary}
        for distribution in filter(None, [loaded.distribution, loaded.companion])
        for transform in distribution.transforms
    ]
    if as_json:
        show_json({"target": loaded.name, "transforms": rows})
    else:
        show(table([[*row.values()] for row in rows], indent=""))
