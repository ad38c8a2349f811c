"""Run a module of `probes` or `serving` in the user's interpreter, and read what it reports."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forge import Check

from ..simulator.staging import with_simulator
from .processes import supervised
from .staging import PROBES_FOLDER, SERVING_FOLDER, TWINS_FOLDER, staged_name, with_checks

PROBES = staged_name(PROBES_FOLDER)
SERVING = staged_name(SERVING_FOLDER)
TWINS = staged_name(TWINS_FOLDER)
LOG_LINES = 40
SECONDS_BETWEEN_LOOKS = 0.2
# Everything runs on one host, and a check is no usage to report.
DEFAULTS = {"GLOO_SOCKET_IFNAME": "lo", "VLLM_HOST_IP": "127.0.0.1", "VLLM_NO_USAGE_STATS": "1"}


@dataclass(frozen=True)
class Run:
    records: dict[str, dict[str, Any]]
    status: int
    log: str

    @property
    def log_tail(self) -> str:
        return "\n".join(self.log.splitlines()[-LOG_LINES:])

    def check(self, name: str) -> Check:
        """The result of that step. One that reported nothing has not passed."""
        if "result" in (record := self.records.get(name, {})):
            return Check(name, record["result"], record.get("detail", ""), record.get("trace", ""))
        return Check(name, "cannot-run", "its process ended without a result", self.log_tail)


@dataclass(frozen=True)
class Interpreter:
    python: Path
    simulate: bool

    @property
    def card_option(self) -> list[str]:
        return [] if self.simulate else ["--card"]

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        """That of a process which finds the probes, and the simulator if it is asked for."""
        merged = with_checks({**DEFAULTS, **os.environ, **variables})
        return with_simulator(merged) if self.simulate else merged

    def run(
        self,
        module: str,
        *arguments: str,
        package: str = PROBES,
        variables: Mapping[str, str] | None = None,
        on_start: Callable[[str], None] = lambda step: None,
    ) -> Run:
        """With `-m` and in the current folder, so that it imports what the user's Python would."""
        environment = self.environment(variables or {})
        with tempfile.TemporaryDirectory() as folder:
            results, log = Path(folder, "results"), Path(folder, "log")
            results.touch()
            command = [str(self.python), "-m", f"{package}.{module}", str(results), *arguments]
            with supervised(command, environment, log) as process:
                records = _follow(process, results, on_start)
            text = log.read_text(encoding="utf-8", errors="replace")
        return Run(records, process.returncode, text)


def _follow(
    process: "subprocess.Popen[bytes]", results: Path, on_start: Callable[[str], None]
) -> dict[str, dict[str, Any]]:
    """The last record of each step, read while the process writes them."""
    records: dict[str, dict[str, Any]] = {}
    while process.returncode is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_BETWEEN_LOOKS)
        *whole_lines, _ = results.read_bytes().split(b"\n")
        for record in map(json.loads, whole_lines):
            if record["name"] not in records:
                on_start(record["name"])
            records[record["name"]] = record
    return records
