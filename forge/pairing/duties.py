"""What a plugin has to keep up with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Duty:
    """One thing that the plugin does in the main distribution's place, or is asked to do."""

    key: str
    """Its name in the plugin, which stays the same from release to release."""
    file: str
    line: int
    original: str = ""
    """Its qualified name in the main distribution."""
    form: str = ""
    """A digest of what it means there; empty where there is no such thing."""
    code: str = ""
    problem: str = ""
    """Set where the plugin falls short of it."""
