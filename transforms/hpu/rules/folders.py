"""The folders that mend Intel's plugin: one for each feature, and `porting`.

Each may hold transforms (`plugin_*.py`, `port_*.py`), `runtime/`, `probes/` and `traffic.py`.
"""

from importlib import import_module
from pathlib import Path

from forge import Transform

ROOT = Path(__file__).parents[1]
FOLDERS = [*sorted(it.parent for it in ROOT.glob("features/*/__init__.py")), ROOT / "porting"]


def plugin_transforms() -> tuple[Transform, ...]:
    """By id, so the fixes come before the ports."""
    files = (
        it for folder in FOLDERS for it in [*folder.glob("plugin_*.py"), *folder.glob("port_*.py")]
    )
    package = __name__.removesuffix(".rules.folders")
    names = (".".join([package, *it.relative_to(ROOT).with_suffix("").parts]) for it in files)
    return tuple(sorted((import_module(it).TRANSFORM for it in names), key=lambda it: it.id))


def runtime_packages() -> dict[str, Path]:
    return {f"plugin.{it.name}": it / "runtime" for it in FOLDERS if (it / "runtime").is_dir()}
