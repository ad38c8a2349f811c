"""Change a few lines, written as a diff of patterns and templates."""

import ast
import math
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent

from forge import Context, Match

from .places import Place
from .recipe import Rule, Sketch


@dataclass(frozen=True)
class Hunk:
    pattern: str
    template: str
    keeps: bool
    """Whether what the pattern matches stays, with the template above or below it."""
    is_above: bool

    @classmethod
    def parse(cls, text: str) -> "Hunk":
        lines = [line for line in text.splitlines() if not line.startswith("#")]
        old, new, kept = ("\n".join(it[2:] for it in lines if it[0] == sign) for sign in "-+ ")
        if bool(old) == bool(kept):
            raise ValueError(f"A hunk has lines that go or lines that stay:\n{text}")
        return cls(old or kept, new, keeps=bool(kept), is_above=lines[0][0] == "+")

    @property
    def result(self) -> str:
        parts = [self.pattern * self.keeps, self.template]
        return "\n".join(filter(None, reversed(parts) if self.is_above else parts))

    def apply(self, match: Match) -> None:
        if not self.keeps:
            match.replace(self.template)
        elif self.template and self.is_above:
            match.insert_before(self.template)
        elif self.template:
            match.file.insert_after(match.statement, self.template, **match.captures)


class Patch(Rule):
    """Hunks, with blank lines between. Each has one pattern, on the lines with `-` or a space.

    The pattern must match once. Its variables then hold for the hunks below it.
    """

    least, most = 1, 1.0

    def __init__(self, place: Place, diff: str) -> None:
        self.place = place
        self.hunks = [*map(Hunk.parse, dedent(diff).strip("\n").split("\n\n"))]

    def __call__(self, context: Context) -> None:
        file, within = self.place.open(context)
        known: dict[str, object] = {}
        going: list[ast.stmt] = []
        for hunk in self.hunks:
            matches = self.place.find(context, hunk.pattern, **known)
            if not self.least <= len(matches) <= self.most:
                raise self.place.missing(within, f"one `{hunk.pattern}`", len(matches))
            for match in matches:
                if hunk.result:
                    hunk.apply(match)
                else:
                    going.append(match.whole_statement)
            known |= _variables(matches[0]) if self.most == 1 else {}
        file.remove(*going, with_comments=True)
        file.remove_unused_imports()

    def sketches(self) -> Iterator[Sketch]:
        return (Sketch(self.place, hunk.pattern, hunk.result) for hunk in self.hunks)


class Everywhere(Patch):
    """Each hunk must match at least once, and stands alone."""

    most = math.inf


class Wherever(Everywhere):
    """For lines that only some tags of the plugin have."""

    least = 0


def _variables(match: Match) -> dict[str, object]:
    """A name as text, so that it outlives the statement that it was found in."""
    return {
        name: value.id if isinstance(value, ast.Name) else value
        for name, value in match.captures.items()
        if name.isidentifier()
    }
