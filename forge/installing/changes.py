"""Collect what `install` and `restore` change, and carry it out in one transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.metadata import PathDistribution
from pathlib import Path

from .. import manifest
from ..errors import ForgeError, writing_to
from ..sources.checks import some
from ..sources.environment import installs_in
from . import integrity
from .footprint import changed, footprint, identity, payload
from .holdings import Holding
from .snapshot import Snapshot, is_below
from .store import Slot, Swap
from .transaction import Transaction


@dataclass(frozen=True)
class Change:
    name: str
    old: str | None
    new: str | None
    folder: str


@dataclass
class Changes:
    transaction: Transaction
    listed: list[Change] = field(default_factory=list)
    set_aside: list[Path] = field(default_factory=list)
    _swaps: list[Swap] = field(default_factory=list)
    _slots: dict[str, Slot | None] = field(default_factory=dict)
    _warnings: list[str] = field(default_factory=list)
    _checked: set[str] = field(default_factory=set)

    def holding(self, name: str) -> Holding:
        places, target = self.transaction.places, self.transaction.target
        slot = self.transaction.store.state().slots.get(name)
        main, plugin = target.distribution.name, target.companion and target.companion.name
        # pip has chosen the requirements of a newer install by what was there, so those are its.
        if slot and name not in (main, plugin) and self.holding(main).stale:
            return Holding(name, places.site_for(name), places.owned(name), stale=slot)
        return Holding.of(name, places, slot)

    def holdings(self) -> list[Holding]:
        """Of all that forge has installed."""
        return [self.holding(name) for name in self.transaction.store.state().slots]

    def original(self, holding: Holding) -> Path | None:
        """What `forge restore` would leave. A damaged copy is refused."""
        if holding.slot and holding.name not in self._checked:
            integrity.check(holding.name, holding.slot, holding.current)
            self._checked.add(holding.name)
        return holding.original()

    def announce(self, holding: Holding, new: str | None) -> None:
        """List a change, and refuse it if it cannot be written."""
        places = self.transaction.places
        folders = [holding.site, self.transaction.store.folder]
        paths = self._footprint(holding, [])
        places.check_writable(folders + [it.parent for it in paths])
        self._warn_of_losses(holding, paths)
        old = places.version(holding.name)
        self.listed.append(Change(holding.name, old, new, str(holding.site)))

    def announce_return(self, holding: Holding) -> None:
        original = self.original(holding) or self.transaction.places.inherited(holding.name)
        self.announce(holding, _version(original) if original else None)

    def bring(self, holding: Holding, staged: Snapshot, source: Path | None = None) -> None:
        """Install `staged`, and keep what it replaces, unless that was forge's own."""
        outgoing = self._swap(holding, staged)
        (install,) = installs_in(staged.copy_of(staged.site), holding.name)
        slot = holding.slot or Slot(
            None, outgoing, outgoing.count(), digests=integrity.digests_of(outgoing)
        )
        self._slots[holding.name] = replace(
            slot, identity=identity(install), source=source or slot.source
        )

    def give_back(self, holding: Holding) -> None:
        assert holding.slot
        self._swap(holding, holding.slot.kept)
        self._slots[holding.name] = None

    def forget_stale(self) -> None:
        """Give up the kept copies that no longer fit. One stays on disk if it differs."""
        for holding in self.holdings():
            if holding.stale:
                kept, self._slots[holding.name] = holding.stale.kept, None
                if not all(map(kept.has_content_of, payload(kept.site, kept.files()))):
                    self._put_aside(kept, f"The {holding.name} that forge replaced earlier is")

    def carry_out(self, check: Callable[[], None] = lambda: None) -> None:
        if not self._slots:
            return
        state = self.transaction.store.state()
        slots = {name: slot for name, slot in (state.slots | self._slots).items() if slot}
        state = replace(state, slots=slots, set_aside=state.set_aside + self.set_aside)
        try:
            with writing_to(self.transaction.store.folder):
                self.transaction.run(state, self._swaps, check)
        except OSError as error:
            raise ForgeError(
                f"Could not change the environment, so it was undone: {error}."
            ) from error
        for warning in self._warnings:
            self.transaction.warn(warning)

    def new_snapshot(self, holding: Holding) -> Snapshot:
        root = self.transaction.store.new_folder(holding.name)
        return self.transaction.places.snapshot(root, holding.site)

    def _warn_of_losses(self, holding: Holding, paths: set[Path]) -> None:
        original = self.original(holding)
        if original and (original / manifest.NAME).is_file():
            stock = _version(original).partition("+")[0]
            self.transaction.warn(
                f"No stock copy of {holding.name} is kept: what `forge install` found was forged "
                f"already. To get one, reinstall the stock {holding.name} {stock} with "
                "`pip install --force-reinstall --no-deps`."
            )
        # Reading the package warns of edits inside it.
        outside = [] if holding.slot else [it for it in paths if not is_below(it, holding.site)]
        if edited := changed(holding.current, outside):
            self.transaction.warn(
                f"Edited since it was installed: {some(map(str, edited))}. That is replaced "
                "without the edit, which `forge restore` gives back."
            )

    def _swap(self, holding: Holding, incoming: Snapshot) -> Snapshot:
        paths = self._footprint(holding, incoming.files())
        outgoing = self.new_snapshot(holding).take(paths)
        self._swaps.append(Swap(holding.name, outgoing, incoming))
        edited = changed(holding.current, paths) if holding.slot else []
        if edited := [path for path in edited if not incoming.has_content_of(path)]:
            names = some(str(path.relative_to(outgoing.base)) for path in edited)
            what = f"Changed or added since `forge install`: {names}. That is"
            self._put_aside(self.new_snapshot(holding).take(edited), what)
        return outgoing

    def _footprint(self, holding: Holding, coming: list[Path]) -> set[Path]:
        roots = self.transaction.places.scheme(holding.site).values()
        return footprint(holding.site, holding.current, coming, set(roots))

    def _put_aside(self, snapshot: Snapshot, what: str) -> None:
        self.set_aside.append(snapshot.root)
        self._warnings.append(f"{what} set aside in {snapshot.root}; delete it when you like.")


def _version(install: Path) -> str:
    return PathDistribution(install).version if install.is_dir() else "editable"
