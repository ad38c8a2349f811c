"""What `forge verify` asks of a target, and what it gets back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Result = Literal["passed", "not-needed", "warning", "failed", "cannot-run"]


@dataclass(frozen=True)
class VerifyRequest:
    python: Path
    """The interpreter whose packages are checked. It need not have forge."""
    simulate: bool = False
    model: str | None = None


@dataclass(frozen=True)
class Check:
    name: str
    result: Result
    detail: str = ""
    trace: str = ""
    """A traceback or the end of a log, for whoever has to find the cause."""

    @property
    def ok(self) -> bool:
        return self.result not in ("failed", "cannot-run")


@dataclass(frozen=True)
class Verification:
    facts: dict[str, str]
    """What was checked and on what: paths, versions, the device."""
    checks: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self.checks)
