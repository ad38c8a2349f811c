"""Digests of the code that each transform has left, so that a later build sees it undone.

A file's parts are its functions and its other statements at the margin, each known by its heading.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from ..parsing import Source
from .meaning import digest
from .notice import authors
from .outcome import Drift, Outcome

Seals = dict[str, dict[str, dict[str, str]]]
"""By the transform, the file and the heading."""

_BETWEEN_PARTS = re.compile(r"\n(?=[^\s#)\]}]|[ \t]*(?:@|(?:async )?def |class ))")
_HEADING = re.compile(r"\s*((?:async )?(?:def|class) \w+|[^#\r\n]*)")


def sealed(outcomes: Iterable[Outcome], forged: Mapping[str, bytes]) -> Seals:
    seals: Seals = {}
    for outcome in outcomes:
        for path, draft in sorted(outcome.changed.items()):
            before, after = _parts(draft.before), _parts(draft.after)
            touched = sorted(it for it in {*before, *after} if before.get(it) != after.get(it))
            if path in forged and touched:
                seals.setdefault(outcome.id, {})[path] = {
                    it: _seal(forged[path], it) for it in touched
                }
    return seals


def broken(seals: Seals, sources: Mapping[str, bytes]) -> Iterator[tuple[str, Drift]]:
    """A file that has lost the transform's name is stock to it, and is rewritten again."""
    for id, files in seals.items():
        for path in (path for path in files if id in authors(sources.get(path, b""))):
            for heading, seal in files[path].items():
                if _seal(sources[path], heading) != seal:
                    expected = f"`{heading}` as forge has left it, or else the stock source"
                    yield id, Drift(path, None, expected, "code that was edited since")


def _seal(source: bytes, heading: str) -> str:
    lines = (
        line.rstrip() for part in _parts(source).get(heading, ()) for line in part.splitlines()
    )
    return digest([line for line in lines if line and not line.lstrip().startswith("#")])


@lru_cache(maxsize=8)
def _parts(source: bytes) -> dict[str, list[str]]:
    parts: dict[str, list[str]] = {}
    heading = ""
    for part in reversed(_BETWEEN_PARTS.split(Source(source).text)):
        # A decorator goes with what is below it.
        if not part.lstrip().startswith("@") and (found := _HEADING.match(part)):
            heading = found[1].strip()
        parts.setdefault(heading, []).append(part)
    return parts
