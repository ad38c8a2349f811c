"""One installed distribution: its manifest, and whether its files are as they were installed."""

import base64
import csv
import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from forge import ForgeError

SCHEMA = 1


@dataclass(frozen=True)
class Installation:
    name: str
    version: str | None
    info: str | None
    """Its dist-info folder; none if it can be imported but is not installed."""
    imported: str | None
    """The `__init__.py` that Python finds."""

    @cached_property
    def manifest(self) -> dict[str, Any] | None:
        if not self.info or not (path := Path(self.info, "forge.json")).exists():
            return None
        try:
            manifest: dict[str, Any] = json.loads(path.read_bytes())
            known = manifest["schema"] == SCHEMA and {"build", "forge"} <= manifest.keys()
            known = known and all({"id", "status"} <= t.keys() for t in manifest["transforms"])
        except (ValueError, KeyError, TypeError, AttributeError):
            known = False
        if not known:
            raise ForgeError(
                f"{path} is damaged, or comes from another version of forge. Rebuild and reinstall."
            )
        return manifest

    @property
    def folder(self) -> Path | None:
        return Path(self.imported).parent if self.imported else None

    @property
    def is_shadowed(self) -> bool:
        """Whether Python imports other code than what was installed."""
        if not self.info or not self.folder:
            return False
        installed = Path(self.info).parent / self.name
        return installed.is_dir() and installed.resolve() != self.folder.resolve()

    def changed_files(self) -> list[str]:
        """The files that are missing, or differ from their hash in RECORD."""
        assert self.info
        changed = []
        for path, (algorithm, expected) in _recorded_hashes(Path(self.info)).items():
            try:
                digest = hashlib.new(algorithm, (Path(self.info).parent / path).read_bytes())
            except OSError:
                changed.append(path)
                continue
            if base64.urlsafe_b64encode(digest.digest()).rstrip(b"=").decode() != expected:
                changed.append(path)
        return changed


def _recorded_hashes(info: Path) -> dict[str, list[str]]:
    # Not `Distribution.files`, which from Python 3.12 leaves out the files that are missing.
    rows = csv.reader((info / "RECORD").read_text(encoding="utf-8").splitlines())
    return {row[0]: row[1].split("=", 1) for row in rows if len(row) > 1 and "=" in row[1]}
