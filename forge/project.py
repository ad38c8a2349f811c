"""What a target says about reading a project, and about installing it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from packaging.requirements import Requirement


@dataclass(frozen=True, kw_only=True)
class Project:
    is_companion: ClassVar[bool] = False

    name: str
    package: str
    oldest: str = "0"
    drops: Callable[[str], bool] = lambda path: False
    """Whether a file stays out of the wheel."""
    requirements_file: str = "requirements.txt"
    """Read from a checkout that has no built metadata."""


@dataclass(frozen=True, kw_only=True)
class InstallRules:
    protected: tuple[str, ...]
    """Pinned to the environment's versions. The first is expected to be there."""
    if_absent: str
    """The warning for when it is not."""
    known_needs: Callable[[Requirement], Sequence[Requirement]] = lambda requirement: ()
    """What a requirement needs in turn, where that may reject a protected version."""
