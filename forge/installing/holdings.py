"""Compare what forge once installed with what is there now."""

from dataclasses import dataclass
from pathlib import Path

from ..sources.environment import Environment
from .footprint import identity
from .places import Places
from .store import Slot


@dataclass(frozen=True)
class Holding:
    """One distribution of the environment, as forge finds it."""

    name: str
    site: Path
    current: Path | None
    """The dist-info or egg-link that a change would take out."""
    slot: Slot | None = None
    """Where `current` is still what forge installed, or has only been uninstalled."""
    stale: Slot | None = None
    """Where somebody has installed something else since."""

    @classmethod
    def of(cls, name: str, places: Places, slot: Slot | None) -> "Holding":
        if slot:
            site = slot.kept.site
            current = Environment((site,)).dist_info(name)
            if identity(current) == slot.identity if current else not places.owned(name):
                return cls(name, site, current, slot)
        return cls(name, places.site_for(name), places.owned(name), stale=slot)

    def original(self) -> Path | None:
        """The dist-info or egg-link that `forge restore` would leave in this folder."""
        if not self.slot:
            return self.current
        kept = self.slot.kept
        return Environment((kept.copy_of(kept.site),)).dist_info(self.name)
