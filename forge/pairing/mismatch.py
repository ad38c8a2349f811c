"""What the pairing check finds."""

from dataclasses import dataclass

HIDDEN = "it is gone, and the default of getattr hides that"
UNHEEDED = "it is gone, so setting it has no effect"


@dataclass(frozen=True, order=True)
class Mismatch:
    missing: str
    """The qualified name in the main distribution that the plugin does not fit."""
    file: str
    line: int
    problem: str = ""
    """What is wrong, where that is more than an error for a name that is gone."""
    key: str = ""
    """The name under which a verdict on it is recorded."""
    form: str = ""
    """A digest of what such a verdict is about."""
    feature: str = ""
    """The one that the file belongs to; none for the plugin's core."""
    is_refused: bool = False
    """Whether it does no harm, since a transform refuses that feature."""
    names: tuple[str, ...] = ()
    """What is imported from a module that is gone."""
    is_change: bool = False
    """Whether upstream has changed since the plugin's own release, and nobody has judged that."""
    before: str = ""
    after: str = ""
    """Upstream's code, then and now."""
    plugin: str = ""
    """The plugin's, as it is forged."""

    @property
    def is_fatal(self) -> bool:
        return not self.is_refused

    @property
    def is_gone(self) -> bool:
        return self.problem in ("", HIDDEN, UNHEEDED)
