"""Read listed files from a folder, and list the files of one that has no RECORD."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.version import Version

from ..errors import ForgeError
from ..project import Project
from ..tree import File, Tree
from . import checks, git

_BYTECODE = re.compile(r"(^|/)__pycache__/|\.py[co]$")
_LITTER = re.compile(r"(^|/)(\.(?!gitkeep$)|#|nohup\.out$)|(~|\.(orig|rej|bak|sw[op]|tmp|log))$")


def is_bytecode(name: str) -> bool:
    return bool(_BYTECODE.search(name))


def read_folder(
    root: Path,
    listing: Mapping[str, str],
    dist_info: Mapping[str, File],
    distribution: Project,
    generated: Mapping[str, bytes] = {},
) -> Tree:
    """`listing` gives each file under `root` with its recorded hash, where there is one."""
    origin = root / distribution.package
    version = checks.checked_version(origin, dist_info, distribution)
    checks.check_names(origin, list(listing))
    present = {name for name in listing if (root / name).is_file()}
    dropped = {name: (root / name).stat().st_size for name in filter(distribution.drops, present)}
    kept = sorted(name for name in listing if not distribution.drops(name))
    if missing := set(kept) - present:
        raise ForgeError(f"{root} lacks {checks.some(missing)}. Reinstall {distribution.name}.")
    checks.check_limits(origin, len(listing), sum((root / name).stat().st_size for name in kept))

    files = {name: read_file(root / name) for name in kept}
    unproven = [name for name in kept if not files[name].matches(listing[name])]
    # uv can install files as links into its cache; there the hash vouches for them.
    check_links(root, unproven)
    files |= {name: File.of(data) for name, data in generated.items()}
    checks.check_package(origin, files, distribution)

    warnings = [
        f"{name} differs from its RECORD hash; it is built as it is."
        for name in unproven
        if listing[name]
    ]
    warnings += checks.format_warnings(origin, dist_info) + _git_warnings(root, version)
    on_disk = walk(root, [distribution.package])
    if strays := [name for name in on_disk if name.endswith(".py") and name not in listing]:
        warnings.append(f"Left out, as neither RECORD nor git lists them: {checks.some(strays)}.")
    return Tree(
        name=distribution.name,
        version=version,
        files=files,
        dist_info=dist_info,
        sources={name: file.read() for name, file in files.items() if name.endswith(".py")},
        dropped=dropped,
        origin=origin,
        warnings=warnings,
    )


def read_file(path: Path) -> File:
    return File.of(path.read_bytes(), executable=bool(path.stat().st_mode & 0o100))


def check_links(root: Path, names: Iterable[str]) -> None:
    inside = root.resolve()
    for name in names:
        if not (root / name).resolve().is_relative_to(inside):
            raise ForgeError(f"{root / name} is a link that leaves the tree. Put a copy there.")


def list_checkout(root: Path, package: str, top_level: Iterable[str]) -> dict[str, str]:
    """The files of these top-level modules: those that git tracks, else all but litter."""
    tops = [top for name in top_level for top in (name, f"{name}.py")]
    names = list_tracked(root, tops) or walk(root, tops)
    folders = [name for name in names if (root / name).is_dir()]
    check_links(root, folders)
    if folders:
        raise ForgeError(f"{root / folders[0]} is a link to a folder. Put a copy there.")
    names.append(f"{package}/_version.py")  # which git ignores
    return dict.fromkeys((name for name in names if (root / name).is_file()), "")


def list_tracked(root: Path, paths: Iterable[str]) -> list[str]:
    """What git tracks under these paths, all of which must be there."""
    names = git.tracked(root, paths)
    missing = {name for name in names if not _is_checked_out(root / name)}
    if missing:
        raise ForgeError(
            f"The checkout {root} lacks files that git tracks: {checks.some(missing)}. Bring them "
            "back with `git sparse-checkout disable`, `git restore` or `git submodule update "
            "--init`, or give them up with `git rm`."
        )
    return names


def walk(root: Path, tops: Iterable[str]) -> list[str]:
    names = []
    for top in tops:
        names += [top] if (root / top).is_file() else []
        for folder, folders, files in os.walk(root / top):
            links = [name for name in folders if Path(folder, name).is_symlink()]
            prefix = Path(folder).relative_to(root).as_posix()
            names += [f"{prefix}/{name}" for name in files + links]
    return [name for name in names if not is_bytecode(name) and not _LITTER.search(name)]


def _is_checked_out(path: Path) -> bool:
    return path.is_file() or (path.is_symlink() and path.is_dir())


def _git_warnings(root: Path, version: Version) -> list[str]:
    if refusal := git.refusal(root):
        return [f"{root} is built as it lies there, unchecked by its index and tags; {refusal}."]
    tags = git.tags_here(root)
    if tags and version.public not in [tag.public for tag in tags]:
        return [
            f"{root} stands on the tag v{max(tags)}, but is built as {version}. If it has moved "
            "since it was installed, install it again."
        ]
    return []
