"""Run a module of the probes package in the user's interpreter, and read what it reports."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from forge import Check, ForgeError

from .staging import PACKAGE, child_variables

PROBES = f"{PACKAGE}.probes"
LOG_LINES = 40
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
        if record := self.records.get(name):
            return Check(name, record["result"], record.get("detail", ""), record.get("trace", ""))
        return Check(name, "cannot-run", "its process ended without a result", self.log_tail)


@dataclass(frozen=True)
class Interpreter:
    python: Path
    simulate: bool

    def run(self, module: str, *arguments: str, variables: Mapping[str, str] | None = None) -> Run:
        """With `-m` and in the current folder, so that it imports what the user's Python would."""
        merged = {**DEFAULTS, **os.environ, **(variables or {})}
        with tempfile.TemporaryDirectory() as folder:
            results, log = Path(folder, "results"), Path(folder, "log")
            results.touch()
            try:
                # A file, since a pipe would stay open for as long as any stray engine process.
                with log.open("wb") as output:
                    status = subprocess.call(
                        [str(self.python), "-m", f"{PROBES}.{module}", str(results), *arguments],
                        env=child_variables(merged, simulate=self.simulate),
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                    )
            except OSError as error:
                raise ForgeError(f"Cannot run the probes in {self.python}: {error}.") from error
            records = [json.loads(line) for line in results.read_bytes().splitlines()]
            text = log.read_text(encoding="utf-8", errors="replace")
        return Run({record["name"]: record for record in records}, status, text)
