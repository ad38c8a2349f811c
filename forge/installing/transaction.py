"""Change an environment whole or not at all, and put right what a killed run has left."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..errors import ForgeError
from ..interpreter import Interpreter
from ..locking import locked
from ..sources.checks import some
from ..sources.environment import installs_in
from ..target import Target
from .flushing import flush
from .footprint import fingerprint, identity, payload, recorded
from .places import Places
from .snapshot import Snapshot
from .store import State, Store, Swap

_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Transaction:
    target: Target
    places: Places
    store: Store
    warn: Callable[[str], None]

    def run(self, state: State, swaps: Sequence[Swap], check: Callable[[], None]) -> None:
        """Whatever stops this is undone by `transaction`."""
        snapshots = [snapshot for swap in swaps for snapshot in (swap.outgoing, swap.incoming)]
        self.places.check_writable(path.parent for it in snapshots for path in it.files())
        protected = self.target.install.protected if self.target.install else ()
        before = {name: fingerprint(self.places.found(name)) for name in protected}
        flush(it.copy_of(path) for it in snapshots for path in (it.base, *it.entries))
        self.store.begin(state, swaps)
        for swap in swaps:
            swap.outgoing.remove()
        for swap in swaps:
            swap.incoming.put()
        if touched := [
            name for name in protected if fingerprint(self.places.found(name)) != before[name]
        ]:
            raise ForgeError(f"That would change {' and '.join(touched)}, so it was undone.")
        check()
        _flush_environment(swaps)
        _ignore_interrupts()
        self.store.commit()

    def put_right(self) -> None:
        if swaps := self.store.unfinished():
            try:
                self._undo(swaps)
            except OSError as error:
                raise ForgeError(
                    f"The environment is half changed, and cannot be put right: {error}. "
                    "Mend that, and run `forge install` or `forge restore` again."
                ) from error
        self.store.tidy()

    def _undo(self, swaps: Sequence[Swap]) -> None:
        undone = []
        for swap in swaps:
            if newer := self._installed_since(swap):
                self._give_way(swap, newer)
            else:
                self._save_edits(swap, swaps)
                undone.append(swap)
        for swap in undone:
            right = {path for path in swap.outgoing.files() if swap.outgoing.is_in_place(path)}
            swap.incoming.remove(sparing=right)
            swap.outgoing.remove(sparing=right)
        for swap in undone:
            swap.outgoing.put()
        _flush_environment(undone)
        self.store.abandon()

    def _installed_since(self, swap: Swap) -> Path | None:
        """What somebody has installed over the remains of a killed run."""
        sides = (side.copy_of(side.site) for side in (swap.outgoing, swap.incoming))
        known = {identity(path) for side in sides for path in installs_in(side, swap.name)}
        begun = self.store.begun()
        return next(
            (
                path
                for folder in self.places.own
                for path in installs_in(folder, swap.name)
                if path.stat().st_mtime_ns >= begun and identity(path) not in {*known, None}
            ),
            None,
        )

    def _give_way(self, swap: Swap, newer: Path) -> None:
        theirs = recorded(newer).keys()
        for side in (swap.incoming, swap.outgoing):
            side.remove(sparing={*theirs, *(p for p in side.files() if not side.is_in_place(p))})
        self.store.set_aside(swap.outgoing.root)
        self.warn(
            f"{newer.name} was installed after that run, and stays. "
            f"What was there before is in {swap.outgoing.root}."
        )

    def _save_edits(self, swap: Swap, swaps: Sequence[Swap]) -> None:
        sides = [side for it in swaps for side in (it.outgoing, it.incoming)]
        edited = [
            path
            for path in payload(
                swap.outgoing.site, {*swap.outgoing.files(), *swap.incoming.files()}
            )
            if path.is_file() and path.parent.resolve() == path.parent
            if not any(side.has_content_of(path) for side in sides)
        ]
        if edited:
            folder = self.store.new_folder(swap.name)
            Snapshot(folder, swap.outgoing.base, swap.outgoing.site).take(edited)
            self.store.set_aside(folder)
            self.warn(f"{some(map(str, edited))} changed after that run. See {folder}.")


@contextmanager
def transaction(
    python: Path, target: Target, dry_run: bool, warn: Callable[[str], None]
) -> Iterator[Transaction]:
    def on_wait() -> None:
        warn("Another forge is at work on this environment. Waiting for it to end.")

    def look() -> Transaction:
        places = Places(Interpreter.ask(python))
        return Transaction(target, places, Store(places.store(target.distribution.name)), warn)

    with locked(Interpreter.ask(python).prefix, on_wait):
        current = look()
        if current.store.unfinished():
            if dry_run:
                raise ForgeError("An earlier run was cut short. Without --dry-run, it is undone.")
            current.places.check_writable([current.store.folder])
            warn("An earlier run was cut short. Undoing it first.")
            current.put_right()
            current = look()  # its .pth files may be back
        try:
            yield current
        finally:
            if not dry_run:
                _ignore_interrupts()
                current.put_right()


def _flush_environment(swaps: Sequence[Swap]) -> None:
    """The snapshots may be deleted next."""
    flush(path for it in swaps for side in (it.outgoing, it.incoming) for path in side.entries)


def _ignore_interrupts() -> None:
    """To stop now would belie the exit status. The command line resets the handlers at its end."""
    for number in _INTERRUPTS:
        signal.signal(number, signal.SIG_IGN)
