"""A distribution's files, read from any kind of source and never written back."""

import hashlib
import io
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from installer.records import Hash
from installer.utils import copyfileobj_with_hashing
from packaging.version import Version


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
        hash, size = copyfileobj_with_hashing(io.BytesIO(data), io.BytesIO(), "sha256")
        is_deflated = deflated is not None
        return cls(content, is_deflated, size, zlib.crc32(data), f"sha256={hash}", executable)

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
        if recorded.startswith(("sha384=", "sha512=")):
            return Hash.parse(recorded).validate(self.read())
        return self.hash == recorded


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
