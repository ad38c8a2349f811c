"""Find an earlier release: transforms carry code from it, and the pairing check compares."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from . import manifest
from .errors import ForgeError
from .project import Project
from .rewrite.notice import authors
from .sources import cache
from .sources.members import Members, open_members
from .sources.pip import NoIndex


@dataclass
class Releases:
    """Nothing is opened until a transform asks, and then only the files that it takes."""

    project: Project
    note: Callable[[str], None] = lambda message: None
    named: str | None = None
    """What the user has passed with `--carry-from`."""
    installed: Callable[[], Path | None] = lambda: None
    """The environment's stock code, which spares a download if it is that release."""
    _opened: dict[str, Members] = field(default_factory=dict)
    _process: int = field(default_factory=os.getpid)

    def __post_init__(self) -> None:
        if self.named and not Path(self.named).exists() and not _version(self.named):
            raise ForgeError(f"--carry-from {self.named} is no file, no folder and no version.")

    def sources(self, release: str) -> Mapping[str, bytes]:
        if release not in self._opened:
            try:
                members = self._open(release)
            except ForgeError as error:
                raise self._with_way_on(error, release) from error
            self._opened[release] = replace(
                members, read=lambda name: self._read(members, name, release)
            )
        return self._opened[release]

    def _open(self, release: str) -> Members:
        if not (wanted := _version(release)):
            return open_members(Path(release), self.project)
        if self.named and Path(self.named).exists():
            return self._stock(Path(self.named), wanted)
        if self.named and _version(self.named) != wanted:
            raise ForgeError(f"--carry-from names another release, {self.named}.")
        with suppress(ForgeError):
            if not self.named and (path := self.installed()):
                return self._stock(path, wanted)
        return self._cached(wanted)

    def _stock(self, path: Path, wanted: Version) -> Members:
        members = open_members(path, self.project)
        if manifest.NAME in members.dist_info:
            raise ForgeError(f"{members.origin} is forged.")
        if Version(members.version.public) != wanted:
            raise ForgeError(f"{members.origin} holds {self.project.name} {members.version}.")
        return members

    def _cached(self, wanted: Version) -> Members:
        """RECORD vouches for each file, so the whole wheel is hashed only once one is damaged."""

        def fetched() -> Members:
            return self._stock(self._download(wanted), wanted)

        def read(name: str) -> bytes:
            try:
                return members[name]
            except ForgeError:
                return fetched()[name]

        for path in cache.unchecked_wheels(self.project.name, wanted):
            with suppress(ForgeError):
                members = self._stock(path, wanted)
                return replace(members, read=read)
        return fetched()

    def _download(self, wanted: Version) -> Path:
        if os.getpid() != self._process:
            # A forked helper may be killed, and its pip would live on. Its parent does the job.
            raise ChildProcessError
        self.note(f"This build also reads {self.project.name} {wanted}.")
        try:
            return cache.cached_wheel(self.project.name, wanted, self.note)
        except NoIndex as error:
            raise ForgeError("No package index can be reached, and nothing is cached.") from error

    def _read(self, members: Members, name: str, release: str) -> bytes:
        try:
            if authors(data := members[name]):
                raise ForgeError(f"{members.origin} has forge's changes, as in {name}.")
        except ForgeError as error:
            raise self._with_way_on(error, release) from error
        return data

    def _with_way_on(self, error: ForgeError, release: str) -> ForgeError:
        return ForgeError(
            f"{error} This build also needs the stock {self.project.name} {release}: "
            "pass its wheel, sdist, checkout or environment with --carry-from."
        )


def _version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None
