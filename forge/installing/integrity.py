"""Whether the originals in the store are still as `forge install` kept them."""

import os
from pathlib import Path

from ..errors import ForgeError
from ..record import sha256_of
from ..sources.checks import some
from ..sources.environment import Environment
from ..sources.folder import is_bytecode, read_file
from .footprint import recorded
from .snapshot import Snapshot, is_below
from .store import Slot


def digests_of(snapshot: Snapshot) -> dict[str, str]:
    """By each file's path inside it."""
    copies = map(snapshot.copy_of, snapshot.files())
    return {str(it.relative_to(snapshot.root)): _digest(it) for it in copies}


def check(name: str, slot: Slot, installed: Path | None) -> None:
    """`installed` is the dist-info folder that forge has put in their place."""
    kept = slot.kept
    if slot.digests is None:
        missing, changed = _against_record(name, kept, installed)
        added: list[Path] = []
    else:
        found = digests_of(kept)
        missing = [kept.root / it for it in slot.digests.keys() - found.keys()]
        added = [kept.root / it for it in found.keys() - slot.digests.keys()]
        changed = [kept.root / it for it in found if found[it] != slot.digests.get(it, found[it])]
    # The builders of images like to delete bytecode, and to write it.
    missing, added = (
        [it for it in paths if not is_bytecode(str(it))] for paths in (missing, added)
    )
    where = f"{kept.root}, where forge kept the replaced {name}"
    mend = f"Nothing was changed. Reinstall the stock {name} with pip."
    if missing or kept.count() < slot.kept_count:
        raise ForgeError(f"Files are missing from {where}{_named(missing, kept)}. {mend}")
    if changed:
        raise ForgeError(f"Files are damaged in {where}{_named(changed, kept)}. {mend}")
    if added:
        raise ForgeError(f"Files were added to {where}{_named(added, kept)}. Move them away.")


def _against_record(
    name: str, kept: Snapshot, installed: Path | None
) -> tuple[list[Path], list[Path]]:
    """The missing and the damaged files of a store that has no digests of its own.

    A file may differ from its RECORD since before the install, as its owner has edited it.
    """
    original = Environment((kept.copy_of(kept.site),)).dist_info(name)
    if not (original and original.is_dir()):
        return [], []
    if (record := original / "RECORD").is_file() and not record.stat().st_size:
        return [], [record]
    forged = recorded(installed) if installed and installed.is_dir() else {}
    # Inside the package, forge's own RECORD tells what it has read.
    forged = {kept.copy_of(it): digest for it, digest in forged.items() if is_below(it, kept.site)}
    taken = kept.root.stat().st_mtime_ns

    def is_damaged(copy: Path, stock: str) -> bool:
        if (file := read_file(copy)).matches(stock) or file.hash == forged.get(copy):
            return False
        return forged.get(copy) == stock or not file.size or copy.stat().st_mtime_ns > taken

    listed = {it: digest for it, digest in recorded(original).items() if digest}
    present = [it for it in listed if it.is_file() and not it.is_symlink()]
    missing = [it for it in listed if forged.get(it) == listed[it] and not os.path.lexists(it)]
    return missing, [it for it in present if is_damaged(it, listed[it])]


def _digest(path: Path) -> str:
    return f"link to {path.readlink()}" if path.is_symlink() else sha256_of(path).hex()


def _named(paths: list[Path], kept: Snapshot) -> str:
    return f": {some(str(it.relative_to(kept.root)) for it in sorted(paths))}" if paths else ""
