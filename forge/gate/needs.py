"""What inserted code and helpers read from upstream must still be there."""

import ast
from collections.abc import Iterable, Iterator

from ..rewrite.index import Index, prefixes
from ..rewrite.outcome import Drift
from ..rewrite.syntax import parameters


def unmet(needs: Iterable[str], index: Index) -> Iterator[Drift]:
    for need in dict.fromkeys(needs):
        name, has_parameters, listed = need.removesuffix(")").partition("(")
        homes = [index.paths[prefix] for prefix in prefixes(name) if prefix in index.paths]
        path, expected = homes[-1] if homes else name, f"{need}, which the new code reads"
        found = index.find(name)
        if found is None:
            yield Drift(path, None, expected, "no such name")
        elif has_parameters:
            *wanted, last = listed.replace(",", " ").split() or ["..."]
            if not isinstance(found.node, ast.FunctionDef | ast.AsyncFunctionDef):
                yield Drift(path, None, expected, "no function")
            elif not _fits(actual := parameters(found.node), wanted, last):
                yield Drift(
                    path, found.node.lineno, expected, f"the parameters {', '.join(actual)}"
                )


def _fits(actual: list[str], wanted: list[str], last: str) -> bool:
    return actual[: len(wanted)] == wanted if last == "..." else actual == [*wanted, last]
