"""One installed distribution, and what Python imports under its name."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from forge import Manifest


@dataclass(frozen=True)
class Installation:
    name: str
    version: str | None
    info: str | None
    """Its dist-info folder; none if it can be imported but is not installed."""
    imported: str | None
    """The `__init__.py` that Python finds."""

    @cached_property
    def manifest(self) -> Manifest | None:
        return Manifest.installed(Path(self.info)) if self.info else None

    @property
    def folder(self) -> Path | None:
        return Path(self.imported).parent if self.imported else None

    @property
    def is_shadowed(self) -> bool:
        """Whether Python imports other code than what was installed."""
        if not self.info or not self.folder:
            return False
        installed = Path(self.info).parent / self.name
        return installed.is_dir() and installed.resolve() != self.folder.resolve()
