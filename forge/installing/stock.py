"""Find the stock code of an environment, also once forge has replaced it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

from .. import __version__, manifest, metadata
from ..errors import ForgeError
from ..manifest import Manifest
from ..plan import Part
from ..project import Project
from ..sources import installed_at
from .changes import Changes


@dataclass(frozen=True)
class Stock:
    changes: Changes

    def find(self, project: Project) -> Path | None:
        """A dist-info, an egg-link or a wheel to build from."""
        holding = self.changes.holding(project.name)
        if not holding.slot:
            return self._original(project)
        if not holding.current and project is self.changes.transaction.target.companion:
            return None  # its owner has uninstalled it
        return holding.slot.source or self._original(project)

    def unless_here(self, source: str | None, project: Project) -> str | None:
        """A source that names this very environment means its stock code."""
        named = installed_at(Path(source), project) if source else None
        found = self.changes.transaction.places.found(project.name)
        return None if named and found and named.samefile(found) else source

    def check(self, main: Project | None, plugin: Project | None) -> None:
        """Refuse, in one message, those of the two that have no stock code to start from."""
        if main and not self.find(main):
            raise ForgeError(
                f"{self.changes.transaction.places.interpreter.executable} has no {main.name}. "
                "Name another interpreter with --python, or what to install with --source."
            )
        wanted, forges = [], set()
        for project in filter(None, (main, plugin)):
            earlier = _manifest(self.find(project))
            if earlier and earlier.forge != __version__:
                version = earlier.source["version"].partition("+")[0]
                other = f"--plugin <a wheel or checkout of {project.name} {version}>"
                wanted.append(f"--source {version}" if project is main else other)
                forges.add(earlier.forge)
        if wanted:
            raise ForgeError(
                f"Wheels of forge {' and '.join(sorted(forges))} were installed by hand, so no "
                f"stock code is kept. Pass it: {' '.join(wanted)}"
            )

    def forged_by_hand(self, project: Project) -> Manifest | None:
        return _manifest(self._original(project))

    def is_lacking(self, part: Part) -> bool:
        """Whether the next run could not find stock code unless this part's source is kept."""
        original = self._original(part.distribution)
        return not part.earlier and (original is None or _manifest(original) is not None)

    def requirements(self, part: Part) -> Iterable[Requirement]:
        """Of what was there before forge."""
        if not (original := self._original(part.distribution)):
            return []
        file = original / "METADATA"
        data = file.read_bytes() if file.is_file() else part.tree.dist_info["METADATA"].read()
        return metadata.requirements(data)

    def _original(self, project: Project) -> Path | None:
        places = self.changes.transaction.places
        return self.changes.original(self.changes.holding(project.name)) or places.inherited(
            project.name
        )


def _manifest(install: Path | None) -> Manifest | None:
    file = install and install / manifest.NAME
    return Manifest.parse(file.read_bytes(), install) if file and file.is_file() else None
