"""Lay out the members of a forged wheel."""

import csv
import io
import re

from packaging.version import Version

from .. import __version__, manifest
from ..plan import Part
from ..tree import File, Tree

_TAG = "py3-none-any"
_WHEEL = f"""\
Wheel-Version: 1.0
Generator: forge ({__version__})
Root-Is-Purelib: true
Tag: {_TAG}
"""


def file_name(part: Part) -> str:
    return f"{_stem(part.distribution.name, part.version)}-{_TAG}.whl"


def members(part: Part) -> dict[str, File]:
    stem = _stem(part.distribution.name, part.version)
    files = {
        re.sub(r"^[^/]+(?=\.data/)", stem, path): file for path, file in sorted(part.files.items())
    }
    dist_info = {
        **part.tree.dist_info,
        "METADATA": File.of(part.metadata),
        "WHEEL": File.of(_WHEEL.encode()),
        manifest.NAME: File.of(part.manifest.as_bytes()),
    }
    return _with_dist_info(stem, files, dist_info)


def stock_members(tree: Tree) -> dict[str, File]:
    """A wheel that reads as this tree again. The dropped files are there by name alone."""
    files = {**tree.files, **dict.fromkeys(tree.dropped, File.of(b""))}
    dist_info = {"WHEEL": File.of(_WHEEL.encode()), **tree.dist_info}
    return _with_dist_info(_stem(tree.name, tree.version), files, dist_info)


def _with_dist_info(
    stem: str, files: dict[str, File], dist_info: dict[str, File]
) -> dict[str, File]:
    files |= {f"{stem}.dist-info/{name}": file for name, file in sorted(dist_info.items())}
    record, record_name = io.StringIO(), f"{stem}.dist-info/RECORD"
    rows = [(path, file.hash, file.size) for path, file in files.items()]
    csv.writer(record, lineterminator="\n").writerows([*rows, (record_name, "", "")])
    return files | {record_name: File.of(record.getvalue().encode())}


def _stem(name: str, version: Version) -> str:
    return f"{re.sub(r'[-_.]+', '_', name).lower()}-{version}"
