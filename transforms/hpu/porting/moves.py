"""Where this vLLM has the names of `moves.toml`."""

from collections.abc import Mapping
from pathlib import Path

from forge import Context

from ..recipes import EXPERTS, RUNNER
from ..rules.tables import read_table

MOVES: dict[str, list[str]] = {
    f"{module}.{name}": homes
    for module, names in read_table(Path(__file__).with_suffix(".toml")).items()
    for name, homes in names.items()
}
FITS = "the plugin's runner and experts import nothing that this vLLM has moved"


def moves(context: Context) -> dict[str, str]:
    homes = {old: filter(context.has, new) for old, new in MOVES.items() if not context.has(old)}
    return {old: home for old, found in homes.items() if (home := next(found, None))}


def is_outgrown(context: Context) -> bool:
    """Whether this vLLM is later than the one that the plugin was made for."""
    moved = moves(context)
    places = (EXPERTS, RUNNER) if moved else ()
    return any(moved.keys() & context.imports(place.path) for place in places)


def redirect(context: Context, names: Mapping[str, str]) -> None:
    """Have the declared files import these names from their new places."""
    if names:
        for file in context.files(*(name.rpartition(".")[2] for name in names), outlined=True):
            file.move_imports(names)
