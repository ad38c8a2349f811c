"""Where a distribution lies for an interpreter, and where its replacement may go."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path

from ..errors import ForgeError
from ..folders import STORE
from ..interpreter import Interpreter
from ..sources.environment import Environment
from .snapshot import Snapshot


@dataclass(frozen=True)
class Places:
    interpreter: Interpreter

    @cached_property
    def own(self) -> list[Path]:
        """The folders that forge may change. What lies in the others it only hides, as pip does."""
        folders, scheme = self.interpreter.folders, self.interpreter.scheme
        default = scheme["purelib"]
        # What is found before the default folder cannot be hidden from there.
        earlier = folders[: folders.index(default)] if default in folders else ()
        users = None if self.interpreter.is_venv else self.interpreter.user_scheme.get("purelib")
        named = (*earlier, default, scheme["platlib"], users)
        return [it for it in folders if it in named or it.is_relative_to(scheme["data"])]

    def found(self, name: str) -> Path | None:
        """The dist-info or egg-link that the interpreter sees."""
        return Environment(self.interpreter.folders).dist_info(name)

    def owned(self, name: str) -> Path | None:
        found = self.found(name)
        return found if found and found.parent in self.own else None

    def inherited(self, name: str) -> Path | None:
        others = (folder for folder in self.interpreter.folders if folder not in self.own)
        return Environment(tuple(others)).dist_info(name)

    def distributions(self, name: str | None = None) -> Iterable[metadata.Distribution]:
        """Of every kind, in the order of import."""
        return metadata.distributions(name=name, path=[*map(str, self.interpreter.folders)])

    def version(self, name: str) -> str | None:
        return next((found.version for found in self.distributions(name)), None)

    def site_for(self, name: str) -> Path:
        if owned := self.owned(name):
            return owned.parent
        site, found = self.interpreter.scheme["purelib"], next(iter(self.distributions(name)), None)
        if found and Path(str(found.locate_file(""))) == site:
            raise ForgeError(
                f"{name} in {site} has no dist-info folder, so its files are unknown. "
                "Reinstall it with pip."
            )
        return site

    def store(self, name: str) -> Path:
        """The one that there is, or else a place for it beside this distribution."""
        existing = (folder / STORE for folder in self.own if (folder / STORE).is_dir())
        return next(existing, None) or self.site_for(name) / STORE

    def scheme(self, site: Path) -> dict[str, Path]:
        user = self.interpreter.user_scheme
        paths = user if site == user.get("purelib") else self.interpreter.scheme
        return {
            "purelib": site,
            "platlib": site,
            "scripts": paths["scripts"],
            "data": paths["data"],
        }

    def snapshot(self, root: Path, site: Path) -> Snapshot:
        return Snapshot(root, Path(os.path.commonpath([*self.scheme(site).values()])), site)

    def check_writable(self, folders: Iterable[Path]) -> None:
        for folder in sorted(set(folders), key=str):
            existing = next(path for path in (folder, *folder.parents) if path.is_dir())
            if not os.access(existing, os.W_OK | os.X_OK):
                raise ForgeError(
                    f"Cannot write to {existing}, so nothing was changed. Run forge as the owner "
                    "of that folder (in a container: `docker exec --user root`)."
                )
