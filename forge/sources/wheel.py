"""Read a wheel, whatever its file is called, and check it against its RECORD."""

import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from ..errors import ForgeError
from ..project import Project
from ..record import parse_record
from ..tree import File, Tree
from . import checks

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_UNHASHED = ("RECORD", "RECORD.jws", "RECORD.p7s")
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, NotImplementedError, ValueError, EOFError)


def read_wheel(path: Path, distribution: Project) -> Tree:
    with refusing_damage(path), path.open("rb") as stream, zipfile.ZipFile(stream) as archive:
        return _read(path, stream.fileno(), archive.infolist(), distribution)


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OverflowError) as error:
        raise ForgeError(
            f"{path} is cut short, damaged or not a wheel ({error}). Get a fresh copy."
        ) from error


def _read(
    path: Path, descriptor: int, entries: list[zipfile.ZipInfo], distribution: Project
) -> Tree:
    members = [entry for entry in entries if not entry.orig_filename.endswith("/")]
    dropped = {m.filename: m.file_size for m in members if distribution.drops(m.filename)}
    kept = [member for member in members if member.filename not in dropped]
    checks.check_limits(path, len(entries), sum(max(m.file_size, m.compress_size) for m in kept))
    checks.check_names(path, [member.orig_filename for member in members])
    if links := [m.filename for m in members if stat.S_ISLNK(m.external_attr >> 16)]:
        raise ForgeError(f"{path} has links, which may leave the tree: {checks.some(links)}.")

    prefix = dist_info_prefix(path, members)
    dist_info, _ = inflate(descriptor, [m for m in kept if m.filename.startswith(prefix)])
    dist_info = {name.removeprefix(prefix): file for name, file in dist_info.items()}
    version = checks.checked_version(path, dist_info, distribution)

    payload = [member for member in kept if not member.filename.startswith(prefix)]
    # Inflating and hashing release the GIL.
    with ThreadPoolExecutor(1) as pool:
        other_half = pool.submit(inflate, descriptor, payload[1::2])
        files, sources = inflate(descriptor, payload[::2])
        more_files, more_sources = other_half.result()
    files |= more_files
    checks.check_package(path, files, distribution)

    hashed = {name: file for name, file in dist_info.items() if name not in _UNHASHED}
    if "RECORD" not in dist_info:
        raise ForgeError(f"{path} has no RECORD, so it cannot be checked. Get a fresh copy.")
    record = parse_record(path, dist_info["RECORD"].read())
    _check_record(path, record, files | {prefix + n: f for n, f in hashed.items()}, distribution)
    return Tree(
        name=distribution.name,
        version=version,
        files=files,
        dist_info=hashed,
        sources=dict(sorted((sources | more_sources).items())),
        dropped=dropped,
        origin=path,
        warnings=checks.format_warnings(path, dist_info),
    )


def dist_info_prefix(path: Path, members: list[zipfile.ZipInfo]) -> str:
    tops = {member.filename.partition("/")[0] for member in members}
    folders = [top for top in tops if top.endswith(".dist-info")]
    if len(folders) != 1:
        raise ForgeError(f"{path} is not a wheel: it has {len(folders)} .dist-info folders.")
    return f"{folders[0]}/"


def inflate(
    descriptor: int, members: list[zipfile.ZipInfo]
) -> tuple[dict[str, File], dict[str, bytes]]:
    """The members, and the contents of those that are Python."""
    files, sources = {}, {}
    for member in members:
        name = member.filename
        data = stored = _stored_bytes(descriptor, member)
        is_deflated = member.compress_type == zipfile.ZIP_DEFLATED
        if is_deflated:
            inflater = zlib.decompressobj(-zlib.MAX_WBITS)
            data = inflater.decompress(stored, member.file_size + 1)
            if not inflater.eof or inflater.unused_data:
                raise zipfile.BadZipFile(f"{name} does not have its declared size")
        executable = bool(member.external_attr >> 16 & 0o111)
        file = files[name] = File.of(data, executable, stored if is_deflated else None)
        if (file.size, file.crc) != (member.file_size, member.CRC):
            raise zipfile.BadZipFile(f"{name} has a wrong checksum")
        if name.endswith(".py"):
            sources[name] = data
    return files, sources


def _stored_bytes(descriptor: int, member: zipfile.ZipInfo) -> bytes:
    """A member as it lies in the archive; `zipfile` has no public way to that."""
    if (
        member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        or member.flag_bits & 1
    ):
        raise zipfile.BadZipFile(f"{member.filename} is encrypted or oddly compressed")
    if member.header_offset < 0:
        raise zipfile.BadZipFile(f"{member.filename} lies before the start of the file")
    header = os.pread(descriptor, _LOCAL_HEADER.size, member.header_offset)
    signature, name_length, extra_length = _LOCAL_HEADER.unpack(header)
    if signature != b"PK\x03\x04":
        raise zipfile.BadZipFile(f"{member.filename} has no header")
    start = member.header_offset + _LOCAL_HEADER.size + name_length + extra_length
    return os.pread(descriptor, member.compress_size, start)


def _check_record(
    path: Path, record: dict[str, str], files: dict[str, File], distribution: Project
) -> None:
    listed = {name for name, recorded in record.items() if recorded}
    problems = {
        "wrong hash for": [n for n in listed & files.keys() if not files[n].matches(record[n])],
        "no hash for": files.keys() - listed,
        "no member for": [n for n in listed - files.keys() if not distribution.drops(n)],
    }
    if found := [f"{kind} {checks.some(names)}" for kind, names in problems.items() if names]:
        raise ForgeError(f"{path} does not match its RECORD: {'; '.join(found)}. Get a fresh copy.")
