"""A distribution's files, read from any kind of source and never written back."""

import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import Version

from .record import record_hash


@dataclass(frozen=True, slots=True)
class File:
    content: bytes
    is_deflated: bool
    """A wheel's members stay compressed, so that they can be copied as they are."""
    size: int
    crc: int
    hash: str
    executable: bool

    @classmethod
    def of(cls, data: bytes, executable: bool = False, deflated: bytes | None = None) -> "File":
        content = data if deflated is None else deflated
        is_deflated = deflated is not None
        return cls(content, is_deflated, len(data), zlib.crc32(data), record_hash(data), executable)

    def read(self) -> bytes:
        if not self.is_deflated:
            return self.content
        return zlib.decompress(self.content, -zlib.MAX_WBITS, max(self.size, 1))

    def deflated(self) -> bytes:
        if self.is_deflated:
            return self.content
        compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        return compressor.compress(self.content) + compressor.flush()

    def matches(self, recorded: str) -> bool:
        algorithm = recorded.partition("=")[0]
        if algorithm == "sha256" or algorithm not in ("sha384", "sha512"):
            return self.hash == recorded
        return record_hash(self.read(), algorithm) == recorded


@dataclass(frozen=True, kw_only=True)
class Tree:
    name: str
    version: Version
    files: Mapping[str, File]
    """By their path in a wheel, without the dist-info folder."""
    dist_info: Mapping[str, File]
    sources: Mapping[str, bytes]
    """The contents of the `.py` files."""
    dropped: Mapping[str, int]
    """The files that were never read, with their sizes."""
    origin: Path
    """The archive, or the package's folder."""
    warnings: list[str] = field(default_factory=list)


def digest(files: Mapping[str, File]) -> str:
    """Identifies a set of files, however they were packed."""
    listing = "".join(f"{path} {files[path].hash}\n" for path in sorted(files))
    return f"sha256:{hashlib.sha256(listing.encode()).hexdigest()}"
