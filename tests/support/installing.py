"""Install with the real tools."""

import subprocess
import sys

from uv import find_uv_bin

INSTALLERS = {
    "pip": [sys.executable, "-m", "pip", "install", "--no-compile", "--no-index"],
    "uv": [find_uv_bin(), "pip", "install", "--no-cache", "--no-index", "--python", sys.executable],
}


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install_into(folder, wheel, installer):
    run(*INSTALLERS[installer], "--no-deps", "--target", folder, wheel)
    return folder


def new_venv(root, python=sys.executable):
    """With pip, and quicker than `python -m venv`."""
    run(find_uv_bin(), "venv", "--seed", "--python", python, root)
    return root


def files_under(root, top):
    paths = (path for path in (root / top).rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}
