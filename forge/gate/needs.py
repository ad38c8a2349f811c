"""What new code reads from upstream must be there, and what was deleted must have no user."""

import ast
import re
from collections.abc import Iterable, Iterator

from ..rewrite.index import Index, prefixes
from ..rewrite.outcome import Drift
from ..rewrite.syntax import parameters
from ..rewrite.workspace import Workspace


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


def remaining(patterns: Iterable[str], forged: Workspace) -> Iterator[Drift]:
    for pattern in patterns:
        text = max(re.split(r"\$\*?\w+", pattern), key=len)
        for path in forged.mentioning(forged.paths("*"), [text]):
            file = forged.parse(path)
            for use in file.find(pattern):
                yield file.drift(use.node, f"no `{pattern}`, which is deleted")


def _fits(actual: list[str], wanted: list[str], last: str) -> bool:
    """`_` stands for any name."""
    if last == "...":
        actual = actual[: len(wanted)]
    else:
        wanted = [*wanted, last]
    return len(actual) == len(wanted) and all(
        b in (a, "_") for a, b in zip(actual, wanted, strict=True)
    )
