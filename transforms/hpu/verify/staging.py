"""Offer the probes and the traffic to an interpreter that has no forge."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ..rules.folders import FOLDERS, ROOT
from ..simulator.staging import PACKAGE, with_code

PROBES_FOLDER = ROOT / "verify" / "probes"
SERVING_FOLDER = ROOT / "verify" / "serving"
TWINS_FOLDER = ROOT / "verify" / "twins"


def staged_name(path: Path) -> str:
    """The name under which that interpreter imports a module or a package."""
    return ".".join([PACKAGE, *path.relative_to(ROOT).with_suffix("").parts])


def with_checks(inherited: Mapping[str, str]) -> dict[str, str]:
    """The environment of a process that finds them.

    They lie as they do here, so their relative imports hold. An `__init__.py` above them may import
    forge, so those folders are namespace packages there.
    """
    return with_code(inherited, staged())


def staged() -> Iterator[Path]:
    for folder in (PROBES_FOLDER, SERVING_FOLDER, TWINS_FOLDER):
        yield from folder.glob("*.py")
    for folder in FOLDERS:
        yield from folder.glob("probes/*.py")
        yield from folder.glob("traffic.py")
