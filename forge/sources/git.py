"""Ask git about a checkout. A folder that git will not read counts as one without git."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

_RELEASE_TAG = "v[0-9]*"


def tracked(root: Path, paths: Iterable[str]) -> list[str]:
    """The files under these paths. A submodule that is not checked out stands as its folder."""
    names = []
    for name in filter(None, _answer(root, "ls-files", "-z", "--", *paths).split("\0")):
        inner = [] if (root / name).is_symlink() else tracked(root / name, [])
        names += [f"{name}/{below}" for below in inner] or [name]
    return names


def tags_here(root: Path) -> list[Version]:
    """The releases that the checked-out commit is tagged as."""
    return _versions(_answer(root, "tag", "--no-column", "--points-at=HEAD", "-l", _RELEASE_TAG))


def last_tag(root: Path) -> Version | None:
    """The nearest release in the commit's history."""
    described = _answer(root, "describe", "--tags", "--abbrev=0", "--match", _RELEASE_TAG)
    return next(iter(_versions(described)), None)


def refusal(root: Path) -> str | None:
    """Why git will not read the repository in this folder, if there is one."""
    if not os.path.lexists(root / ".git"):
        return None
    try:
        result = _run(root, "ls-files", "--", ".git")  # reads the index, and lists nothing
    except OSError as error:
        return f"git does not start ({error.strerror})"
    reason = " ".join(os.fsdecode(result.stderr).split()).removeprefix("fatal: ")
    return f'git says "{reason}"' if result.returncode else None


def _versions(tags: str) -> list[Version]:
    versions = []
    for tag in tags.split():
        with suppress(InvalidVersion):
            versions.append(Version(tag))
    return versions


def _answer(root: Path, *arguments: str) -> str:
    with suppress(OSError):
        if (root / ".git").exists() and (result := _run(root, *arguments)).returncode == 0:
            return os.fsdecode(result.stdout)
    return ""


def _run(root: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    # A repository's own fsmonitor setting would run the input's code.
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(root), *arguments]
    return subprocess.run(command, capture_output=True)
