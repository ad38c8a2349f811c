"""Ask a Python interpreter where its packages are. None of them is imported."""

import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .errors import ForgeError

_SECONDS = 60
_ANSWER = "forge's answer: "
_QUESTION = f"""
import sys
sys.path[:] = filter(None, sys.path)  # without the current folder
if sys.version_info < (3, 10):
    sys.exit("it is Python %d.%d" % sys.version_info[:2])
import importlib.util, json, platform, site, sysconfig
specs = [importlib.util.find_spec(name) for name in sys.argv[1:]]
print({_ANSWER!r} + json.dumps(dict(
    executable=sys.executable,
    version=platform.python_version(),
    prefix=sys.prefix,
    is_venv=sys.prefix != sys.base_prefix,
    path=sys.path,
    scheme=sysconfig.get_paths(),
    user_scheme=sysconfig.get_paths("posix_user") if site.ENABLE_USER_SITE else dict(),
    origins=dict((spec.name, spec.origin) for spec in specs if spec and spec.origin),
)))
"""


@dataclass(frozen=True, kw_only=True)
class Interpreter:
    executable: Path
    version: str
    prefix: Path
    is_venv: bool
    folders: tuple[Path, ...]
    """Where it imports from, in order."""
    scheme: Mapping[str, Path]
    """Where installers write, by sysconfig's names."""
    user_scheme: Mapping[str, Path]
    origins: Mapping[str, Path]
    """The file that it would import, for each package that was asked about."""

    @classmethod
    def ask(cls, python: Path, *packages: str) -> "Interpreter":
        listed = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        # A relative entry would make the answer depend on the current folder.
        path = os.pathsep.join(filter(os.path.isabs, listed))
        try:
            ran = subprocess.run(
                [python, "-B", "-c", _QUESTION, *packages],
                env={**os.environ, "PYTHONPATH": path, "PYTHONSAFEPATH": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ForgeError(f"{python} did not answer within {_SECONDS} seconds.") from None
        except OSError as error:
            raise ForgeError(f"Cannot run {python}: {error.strerror}.") from error
        try:
            answer = json.loads(ran.stdout.partition(_ANSWER)[2].partition("\n")[0])
        except ValueError:
            said = ran.stderr.strip().rpartition("\n")[2] or "it gave no answer"
            raise ForgeError(f"{python} did not run as Python 3.10 or newer: {said}") from None
        folders = (Path(entry).resolve() for entry in answer["path"] if os.path.isdir(entry))
        return cls(
            executable=Path(answer["executable"]),
            version=answer["version"],
            prefix=Path(answer["prefix"]),
            is_venv=answer["is_venv"],
            folders=tuple(dict.fromkeys(folders)),
            scheme=_resolved(answer["scheme"]),
            user_scheme=_resolved(answer["user_scheme"]),
            origins=_resolved(answer["origins"]),
        )


def _resolved(paths: Mapping[str, str]) -> dict[str, Path]:
    return {name: Path(path).resolve() for name, path in paths.items()}
