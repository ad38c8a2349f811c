"""Run the type checker ty over a tree that exists only in memory."""

import json
import subprocess
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ty import find_ty_bin

from ..errors import ForgeError

_SETTINGS = """
environment = {{ python = "nothing", python-version = "3.12", root = ["."] }}
src = {{ respect-ignore-files = false }}
analysis = {{ respect-type-ignore-comments = false }}
rules = {{ all = "ignore", {rules} }}
"""
_NO_PACKAGES = Path("nothing/lib/python3.12/site-packages")


@dataclass(frozen=True)
class Diagnostic:
    rule: str
    message: str
    path: str
    line: int


@contextmanager
def started(
    scratch: Path, sources: Mapping[str, bytes], paths: Collection[str], rules: Collection[str]
) -> Iterator[Callable[[], list[Diagnostic]]]:
    """Gives a function that waits for the findings in those files.

    ty sees no installed package and no setting of the user's, so all machines find the same.
    """
    settings = _SETTINGS.format(rules=", ".join(f'{it} = "error"' for it in rules))
    for folder in {_NO_PACKAGES, *(Path(path).parent for path in sources)}:
        (scratch / folder).mkdir(parents=True, exist_ok=True)
    for path, data in {**sources, "ty.toml": settings.encode()}.items():
        (scratch / path).write_bytes(data)
    command = [find_ty_bin(), "check", "--config-file=ty.toml", "--output-format=gitlab"]
    with subprocess.Popen(
        [*command, "--exit-zero", "--", *paths],
        cwd=scratch,
        env={},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    ) as process:
        try:
            yield lambda: [it for it in _findings(process) if it.rule in rules and it.path in paths]
        finally:
            process.kill()


def _findings(process: subprocess.Popen[str]) -> list[Diagnostic]:
    output, errors = process.communicate()
    if process.returncode:
        raise ForgeError(f"The type checker ty ended with status {process.returncode}: {errors}")
    return [
        Diagnostic(
            it["check_name"],
            it["description"].partition(": ")[2],
            it["location"]["path"],
            it["location"]["positions"]["begin"]["line"],
        )
        for it in json.loads(output)
    ]
