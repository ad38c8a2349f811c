"""What `forge install` keeps in an environment, and the journal that makes a change whole.

    state.json     what is installed, and what it replaced
    journal.json   the next state, and the swaps that lead there
    <name>-<id>/   a snapshot

The environment changes only while there is a journal. Renaming it to state.json ends the change;
until then, the snapshots can undo it. A folder that forge has made and no longer needs is
litter. Anything else in the store is somebody's own.
"""

import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import ForgeError
from .flushing import flush
from .snapshot import Snapshot

_SCHEMA = 1
_FOLDER = re.compile(r"(.+)-[0-9a-f]{8}")


@dataclass(frozen=True)
class Slot:
    """A distribution that forge has installed."""

    identity: str | None
    kept: Snapshot
    """What was in its place. It may hold nothing."""
    kept_count: int
    source: Path | None = None
    """A wheel of the stock code, where `kept` has none."""
    digests: dict[str, str] | None = None
    """Of the files in `kept`. The stores of forge 0.2.0 have none."""


@dataclass(frozen=True)
class Swap:
    name: str
    outgoing: Snapshot
    incoming: Snapshot


@dataclass(frozen=True)
class State:
    slots: dict[str, Slot] = field(default_factory=dict)
    set_aside: list[Path] = field(default_factory=list)
    """Snapshots that forge no longer needs, but that may hold somebody's work."""
    made: list[Path] = field(default_factory=list)
    """The folders that forge has made, each noted beforehand."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state = folder / "state.json"
        self._journal = folder / "journal.json"
        self._parts = [it.with_suffix(".part") for it in (self._state, self._journal)]

    def state(self) -> State:
        if self._state.exists():
            return self._read(self._state)[0]
        if any(_FOLDER.fullmatch(path.name) for path in self._entries()):
            raise self._damaged(self._state)
        return State()

    def unfinished(self) -> list[Swap]:
        return self._read(self._journal)[1] if self._journal.exists() else []

    def begun(self) -> int:
        """When the unfinished change began, in nanoseconds."""
        return self._journal.stat().st_mtime_ns

    def new_folder(self, name: str) -> Path:
        state, folder = self.state(), self.folder / f"{name}-{secrets.token_hex(4)}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._write(self._state, replace(state, made=[*state.made, folder]))
        folder.mkdir()
        return folder

    def begin(self, state: State, swaps: Sequence[Swap]) -> None:
        self._write(self._journal, state, swaps)

    def commit(self) -> None:
        self._journal.replace(self._state)
        flush([self._state])

    def abandon(self) -> None:
        state = self.state()
        if more := {*self._read(self._journal)[0].made} - {*state.made}:
            self._write(self._state, replace(state, made=[*state.made, *sorted(more)]))
        self._journal.unlink()
        flush([self._journal])

    def set_aside(self, folder: Path) -> None:
        state = self.state()
        self._write(self._state, replace(state, set_aside=[*state.set_aside, folder]))

    def tidy(self) -> None:
        """Delete the litter, and the store itself once it holds nothing."""
        state = self.state()
        needed = {slot.kept.root for slot in state.slots.values()} | set(state.set_aside)
        needed |= {slot.source.parent for slot in state.slots.values() if slot.source}
        with suppress(OSError):  # the next run tries again
            litter = {*state.made} - needed
            for folder in litter & {*self._entries()}:
                shutil.rmtree(folder)
            for part in self._parts:
                part.unlink(missing_ok=True)
            if not state.slots and set(self._entries()) <= {self._state}:
                self._state.unlink(missing_ok=True)
                self.folder.rmdir()
            elif litter:
                self._write(self._state, replace(state, made=sorted({*state.made} - litter)))

    def strangers(self) -> list[Path]:
        """What forge has not written, and so never deletes."""
        state = self.state()
        own = {*state.made, *state.set_aside, *self._parts, self._state, self._journal}
        return sorted({*self._entries()} - own)

    def _entries(self) -> Iterator[Path]:
        return self.folder.iterdir() if self.folder.is_dir() else iter(())

    def _write(self, file: Path, state: State, swaps: Sequence[Swap] = ()) -> None:
        data = {"schema": _SCHEMA, **asdict(state), "swaps": list(map(asdict, swaps))}
        part = file.with_suffix(".part")
        with part.open("w") as stream:
            # Paths are relative, so that a copy of the environment never reaches the original.
            json.dump(data, stream, default=lambda path: os.path.relpath(path, self.folder))
        flush([part])
        part.replace(file)
        flush([self.folder])

    def _read(self, file: Path) -> tuple[State, list[Swap]]:
        def path(relative: str) -> Path:
            return Path(os.path.normpath(self.folder / relative))

        def snapshot(fields: dict[str, str]) -> Snapshot:
            return Snapshot(path(fields["root"]), path(fields["base"]), path(fields["site"]))

        def slot(fields: dict[str, Any]) -> Slot:
            source = fields["source"] and path(fields["source"])
            kept = snapshot(fields["kept"]), fields["kept_count"]
            return Slot(fields["identity"], *kept, source, fields.get("digests"))

        try:
            data = json.loads(file.read_bytes())
            if data["schema"] != _SCHEMA:
                raise ForgeError(f"{file} was written by a newer forge. Upgrade forge.")
            slots = {name: slot(fields) for name, fields in data["slots"].items()}
            swaps = [
                Swap(swap["name"], snapshot(swap["outgoing"]), snapshot(swap["incoming"]))
                for swap in data["swaps"]
            ]
            names = {*slots, *(swap.name for swap in swaps)}
            made = [*map(path, data["made"])] if "made" in data else self._named_like(names)
            return State(slots, [path(folder) for folder in data["set_aside"]], made), swaps
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._damaged(file) from error

    def _named_like(self, names: set[str]) -> list[Path]:
        """forge 0.2.0 did not note its folders."""
        found = ((it, _FOLDER.fullmatch(it.name)) for it in self._entries())
        return [it for it, match in found if match and match[1] in {*names, "wheels"}]

    def _damaged(self, file: Path) -> ForgeError:
        return ForgeError(
            f"{file} is missing or damaged, so forge cannot tell what it has replaced. "
            f"Move {self.folder} away, and reinstall the stock packages with pip."
        )
