"""RECORD, the list of a distribution's files with their hashes."""

import csv
import hashlib
import sys
from pathlib import Path

from installer.records import Hash, InvalidRecordEntry, parse_record_file

from .errors import ForgeError


def parse_record(origin: Path, data: bytes) -> dict[str, str]:
    """Each path in a RECORD file, with its hash."""
    try:
        rows = parse_record_file(filter(None, data.decode("utf-8-sig").splitlines()))
        return {path: recorded for path, recorded, _size in rows}
    except (InvalidRecordEntry, ValueError, csv.Error) as error:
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


def sha256_of(path: Path, start: int = 0, size: int = sys.maxsize) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(min(size, 2**20)):
            digest.update(block)
            size -= len(block)
    return digest.digest()


def _matches(path: Path, recorded: str) -> bool:
    try:
        return Hash.parse(recorded).validate(path.read_bytes())
    except (OSError, ValueError):  # the latter for an unknown algorithm
        return False
