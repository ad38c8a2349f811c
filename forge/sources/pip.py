"""Ask the package index through pip, which knows the user's index settings."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from packaging.version import Version

from ..errors import ForgeError

# The Python files are the same in every wheel of a release, so this machine's tags don't count.
_PLATFORMS = [*(f"manylinux_2_{minor}" for minor in range(17, 50)), "manylinux2014", "linux"]
_ANY_MACHINE = [
    *(f"--platform={platform}_x86_64" for platform in _PLATFORMS),
    "--python-version=3.12",
    "--ignore-requires-python",
    "--only-binary=:all:",
]


class NoIndex(ForgeError):
    pass


def releases(name: str) -> list[Version]:
    command = _command("index", "versions", "--json", name)
    result = subprocess.run(command, env=pip_variables(), capture_output=True, text=True)
    if result.returncode:
        raise NoIndex(
            f"No package index offers {name}, or none can be reached, and there is no cached "
            "copy. Check pip's index settings, or pass a wheel with --source."
        )
    return sorted(map(Version, json.loads(result.stdout.splitlines()[-1])["versions"]))


def download(name: str, version: Version, folder: Path) -> Path:
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    options = ["--no-deps", "--no-cache-dir", "--progress-bar=raw", f"--dest={folder}"]
    command = _command("download", *options, f"{name}=={version}")
    console = Console(stderr=True)
    console.print(f"Downloading {name} {version}", markup=False, highlight=False)
    columns = [*Progress.get_default_columns(), DownloadColumn()]
    errors = []
    # pip's own temporary files then go with the folder, also when pip is killed.
    variables = pip_variables() | {"TMPDIR": str(folder.absolute())}
    with (
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
        subprocess.Popen(
            command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as pip,
    ):
        try:
            bar = progress.add_task("", total=None)
            for line in pip.stdout or ():
                if done := re.match(r"Progress (\d+) of (\d+)", line):
                    progress.update(bar, completed=int(done[1]), total=int(done[2]) or None)
                elif line.startswith("ERROR: "):
                    errors.append(line.removeprefix("ERROR: ").strip())
        except BaseException:
            pip.kill()
            pip.wait()
            raise
    if pip.returncode == 0:
        return next(folder.glob("*.whl"))
    known = releases(name)
    if version not in known:
        raise ForgeError(f"The index has no wheel of {name} {version}. Its newest is {known[-1]}.")
    raise ForgeError(f"Could not download {name} {version}: {' '.join(errors[:1])}")


def _command(*arguments: str) -> list[str]:
    quiet = ["--disable-pip-version-check", "--no-input", "--no-color"]
    return [sys.executable, "-m", "pip", *arguments, *quiet, *_ANY_MACHINE]


def pip_variables() -> dict[str, str]:
    uv_index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL")
    defaults = {"PIP_INDEX_URL": uv_index} if uv_index else {}
    # These settings are about installing, and nothing is installed.
    neutral = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_CONSTRAINT": os.devnull, "PYTHONSAFEPATH": "1"}
    return {**defaults, **os.environ, **neutral}
