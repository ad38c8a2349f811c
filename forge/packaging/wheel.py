"""Lay out the members of a forged wheel."""

import csv
import io
import re

from .. import __version__, manifest
from ..plan import Part
from ..tree import File

_TAG = "py3-none-any"
_WHEEL = f"""\
Wheel-Version: 1.0
Generator: forge ({__version__})
Root-Is-Purelib: true
Tag: {_TAG}
"""


def file_name(part: Part) -> str:
    return f"{_stem(part)}-{_TAG}.whl"


def members(part: Part) -> dict[str, File]:
    stem = _stem(part)
    files = {
        re.sub(r"^[^/]+(?=\.data/)", stem, path): file for path, file in sorted(part.files.items())
    }
    dist_info = {
        **part.tree.dist_info,
        "METADATA": File.of(part.metadata),
        "WHEEL": File.of(_WHEEL.encode()),
        manifest.NAME: File.of(part.manifest.as_bytes()),
    }
    files |= {f"{stem}.dist-info/{name}": file for name, file in sorted(dist_info.items())}
    record, record_name = io.StringIO(), f"{stem}.dist-info/RECORD"
    rows = [(path, file.hash, file.size) for path, file in files.items()]
    csv.writer(record, lineterminator="\n").writerows([*rows, (record_name, "", "")])
    return files | {record_name: File.of(record.getvalue().encode())}


def _stem(part: Part) -> str:
    return f"{re.sub(r'[-_.]+', '_', part.distribution.name).lower()}-{part.version}"
