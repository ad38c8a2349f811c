"""Where forge keeps things, and which environment it works on by default."""

import os
import shutil
import sys
from pathlib import Path

import platformdirs

from .errors import ForgeError


def cache_folder() -> Path:
    return Path(os.environ.get("FORGE_CACHE_DIR") or platformdirs.user_cache_dir("vllm-forge"))


def active_prefix() -> Path:
    return Path(_activated() or sys.prefix)


def find_interpreter(given: str | None) -> Path:
    active = _activated() or sys.executable
    name = active if given is None else given
    found = shutil.which(os.path.join(name, "bin", "python") if os.path.isdir(name) else name)
    if not found:
        raise ForgeError(f"There is no Python at {name!r}. Name an interpreter with --python.")
    return Path(found).absolute()  # not resolved: a venv's Python is a link that leaves the venv


def _activated() -> str | None:
    return os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
