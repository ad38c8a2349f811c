"""Say where a line of a changed file stood in the stock one."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import TypeVar

from .outcome import Drift, Left, Site

Place = TypeVar("Place", Site, Left, Drift)
Step = tuple[str, int, int, int, int]


class StockLines:
    def __init__(self, stock: Mapping[str, bytes], changes: Mapping[str, bytes]) -> None:
        self._stock, self._changes = stock, changes
        self._steps: dict[str, Sequence[Step]] = {}

    def of(self, place: Place) -> Place:
        """A line that was inserted counts as the one below it."""
        if not (place.line and place.file in self._changes and place.file in self._stock):
            return place
        _, start, end, new_start, _ = self._step(place.file, place.line)
        return replace(place, line=min(start + place.line - new_start, max(end, start + 1)))

    def new_text(self, file: str, line: int) -> bytes | None:
        """The line, where it is not one of the stock file's."""
        if file not in self._changes or self._step(file, line)[0] == "equal":
            return None
        return b"".join(self._changes[file].splitlines()[line - 1 : line])

    def _step(self, file: str, line: int) -> Step:
        if file not in self._steps:
            old, new = self._stock.get(file, b"").splitlines(), self._changes[file].splitlines()
            self._steps[file] = SequenceMatcher(None, old, new).get_opcodes()
        at = bisect_right(self._steps[file], line - 1, key=lambda step: step[3])
        return self._steps[file][at - 1] if at else ("insert", 0, 0, 0, 0)
