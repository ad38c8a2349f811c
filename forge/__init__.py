"""Rewrite a Python distribution at build time. `__all__` is the API for targets."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `forge --help` does not wait for LibCST.
        if name == "__all__" or not name.startswith("_"):
            api = import_module("._api", __name__)
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'forge' has no attribute {name!r}")
