"""RECORD, the list of a distribution's files with their hashes."""

import base64
import csv
import hashlib
from pathlib import Path

from .errors import ForgeError


def record_hash(data: bytes, algorithm: str = "sha256") -> str:
    """A hash as RECORD spells it."""
    digest = base64.urlsafe_b64encode(hashlib.new(algorithm, data).digest())
    return f"{algorithm}={digest.rstrip(b'=').decode()}"


def parse_record(origin: Path, data: bytes) -> dict[str, str]:
    """Each path in a RECORD file, with its hash."""
    try:
        rows = filter(None, csv.reader(data.decode().splitlines()))
        return {path: recorded for path, recorded, _size in rows}
    except (ValueError, csv.Error) as error:
        raise ForgeError(f"{origin} has a malformed RECORD: {error}.") from error


def changed_files(dist_info: Path) -> list[str]:
    """An installed distribution's files that are missing, or differ from their hash in RECORD."""
    # Not `Distribution.files`, which from Python 3.12 leaves out the files that are missing.
    record = parse_record(dist_info, (dist_info / "RECORD").read_bytes())
    return [
        path
        for path, recorded in record.items()
        if recorded and not _matches(dist_info.parent / path, recorded)
    ]


def _matches(path: Path, recorded: str) -> bool:
    try:
        return record_hash(path.read_bytes(), recorded.partition("=")[0]) == recorded
    except (OSError, ValueError):  # the latter for an unknown algorithm
        return False
