"""Where forge keeps things, and which environment it works on by default."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

from .errors import ForgeError
from .interpreter import Interpreter

STORE = ".vllm-forge"
"""The folder in site-packages where `forge install` keeps what it has replaced."""

_SOUGHT = "vllm"
# After a killed install, only the store may be left.
_MARKS = (f"{_SOUGHT}-*.dist-info", f"{_SOUGHT}.egg-link", STORE)


def cache_folder() -> Path:
    try:
        return Path(os.environ.get("FORGE_CACHE_DIR") or platformdirs.user_cache_dir("vllm-forge"))
    except RuntimeError as error:
        raise ForgeError(
            "This user has no home folder for a cache. Set FORGE_CACHE_DIR."
        ) from error


def active_prefix() -> Path | None:
    """The venv or conda environment that is activated."""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return Path(prefix) if prefix else None


def find_interpreter(given: str | None) -> Path:
    """The one named, else the activated one, else the first that has vLLM, else forge's own."""
    name = str(active_prefix() or _first_with_vllm()) if given is None else given
    inside = [os.path.join(name, "bin", python) for python in ("python", "python3")]
    found = next(filter(None, map(shutil.which, inside if os.path.isdir(name) else [name])), None)
    if not found:
        raise ForgeError(f"There is no Python at {name!r}. Name an interpreter with --python.")
    return Path(found).absolute()  # not resolved: a venv's Python is a link that leaves the venv


def _first_with_vllm() -> str:
    for python in dict.fromkeys(_candidates()):
        with suppress(ForgeError):
            folders = Interpreter.ask(Path(python)).folders
            if any(any(folder.glob(mark)) for folder in folders for mark in _MARKS):
                return python
    return sys.executable


def _candidates() -> Iterator[str]:
    """forge's own interpreter, the one that runs the `vllm` command, and those on PATH."""
    yield sys.executable
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    if script := shutil.which(_SOUGHT, path=os.pathsep.join(folders)):
        with suppress(OSError), open(script, "rb") as file:
            if named := re.match(rb"#!(/\S*/python[\d.]*)\s", file.readline(4096)):
                yield os.fsdecode(named[1])
    for folder in folders:
        yield from filter(None, (shutil.which(name, path=folder) for name in ("python", "python3")))
