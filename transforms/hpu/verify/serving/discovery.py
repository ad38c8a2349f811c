"""Find each feature's `traffic.py`, here or among the staged files, where there is no forge."""

from importlib import import_module
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).parents[2]
_PACKAGE = __name__.removesuffix(".verify.serving.discovery")


def tables(name: str) -> list[Any]:
    """Those with this name, in the order of their folders."""
    paths = sorted(_ROOT.glob("features/*/traffic.py")) + list(_ROOT.glob("porting/traffic.py"))
    packages = (".".join([_PACKAGE, *it.parent.relative_to(_ROOT).parts]) for it in paths)
    modules = (import_module(f"{it}.traffic") for it in packages)
    return [getattr(it, name) for it in modules if hasattr(it, name)]
