"""What `forge verify` asks of a target, and what it gets back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Result = Literal[
    "passed", "not-needed", "warning", "failed", "cannot-run",
    "right", "refused", "wrong", "cannot-judge",
]  # fmt: skip
"""The last four are those of served traffic."""


@dataclass(frozen=True)
class VerifyRequest:
    python: Path
    """The interpreter whose packages are checked. It need not have forge."""
    simulate: bool = False
    model: str | None = None
    progress: Callable[[str], None] = field(default=lambda step: None, compare=False, repr=False)
    """Is told each step as it starts."""
    serving: bool = False
    """Also serve mixed traffic, and judge each feature of it."""
    like: str | None = None
    """Judge a small random twin of this model, in place of the probes."""
    engine_options: tuple[str, ...] = ()
    """For the twin's engine, as they would stand on a command line."""


@dataclass(frozen=True)
class Check:
    name: str
    result: Result
    detail: str = ""
    trace: str = ""
    """A traceback or the end of a log, for whoever has to find the cause."""

    @property
    def ok(self) -> bool:
        return self.result not in ("failed", "cannot-run", "wrong", "cannot-judge")


@dataclass(frozen=True)
class Verification:
    facts: dict[str, str]
    """What was checked and on what: paths, versions, the device."""
    checks: tuple[Check, ...]
    not_checked: dict[str, str] = field(default_factory=dict)
    """What no check looked at, each with the reason or the way to check it."""

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)
