"""What every kind of source must satisfy."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from packaging.metadata import RawMetadata, parse_email
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..errors import ForgeError
from ..project import Project
from ..texts import decode
from ..tree import File, Tree

MAX_MEMBERS = 200_000
MAX_BYTES = 3 * 2**30

_KNOWN_FORMATS = {"Wheel-Version": Version("1.0"), "Metadata-Version": Version("2.0")}


def check_limits(origin: Path, members: int, size: int) -> None:
    if members > MAX_MEMBERS:
        raise ForgeError(f"{origin} has more than the limit of {MAX_MEMBERS:,} members.")
    if size > MAX_BYTES:
        raise ForgeError(f"{origin} inflates to more than the limit of {MAX_BYTES >> 30} GiB.")


def check_names(origin: Path, names: Sequence[str]) -> None:
    """Each name is a plain relative path that stands once, and never also as a folder."""
    for name in names:
        if {"", ".", ".."} & set(name.split("/")) or "\\" in name or name[1:2] == ":":
            raise ForgeError(f"{origin} has a member whose name leaves the tree: {name!r}.")
        if not name.isprintable():
            raise ForgeError(f"{origin} has a member with an unprintable name: {name!r}.")
    folders = {
        name[:at] for name in {n.rpartition("/")[0] + "/" for n in names} for at in _cuts(name)
    }
    twice = [name for name, count in Counter(names).items() if count > 1 or name in folders]
    if twice:
        raise ForgeError(f"{origin} has duplicate members: {some(twice)}. Get a fresh copy.")


def check_release(version: Version, distribution: Project) -> None:
    if version.release < Version(distribution.oldest).release:
        raise ForgeError(
            f"{distribution.name} {version} is older than {distribution.oldest}, the oldest "
            "release that forge supports. Use a newer one."
        )


def checked_version(origin: Path, dist_info: Mapping[str, File], distribution: Project) -> Version:
    """The version in the metadata, once that is seen to be of the right project and age."""
    for field, found in _formats(origin, dist_info).items():
        if found.major > (known := _KNOWN_FORMATS[field]).major:
            raise ForgeError(
                f"{origin} has {field} {found}, and forge reads only {known.major}.x. "
                "Upgrade forge, or pass another source."
            )
    if "METADATA" not in dist_info:
        raise ForgeError(f"{origin} has no METADATA file. Get a fresh copy.")
    fields, _ = _fields(origin, dist_info, "METADATA")
    check_project(origin, str(fields.get("name")), distribution)
    version = parse_version(str(fields.get("version")), origin)
    check_release(version, distribution)
    return version


def format_warnings(origin: Path, dist_info: Mapping[str, File]) -> list[str]:
    """A later minor version of the wheel format is readable, but its additions are lost."""
    field = "Wheel-Version"
    found = _formats(origin, dist_info).get(field, known := _KNOWN_FORMATS[field])
    return [f"{origin} has {field} {found}; it is read as {known}."] if found > known else []


def python_misfit(tree: Tree, python: str, version: str) -> str | None:
    """A sentence, if the distribution does not support that version of Python."""
    fields, _ = _fields(tree.origin, tree.dist_info, "METADATA")
    wanted = fields.get("requires_python", "")
    with suppress(InvalidSpecifier):
        if not SpecifierSet(wanted).contains(version.rstrip("+"), prereleases=True):
            return f"{tree.name} {tree.version} needs Python {wanted}, and {python} is {version}."
    return None


def check_project(origin: Path, name: str, distribution: Project) -> None:
    if canonicalize_name(name) != canonicalize_name(distribution.name):
        raise ForgeError(f"{origin} holds the project {name}, not {distribution.name}.")


def check_package(origin: Path, files: Mapping[str, File], distribution: Project) -> None:
    if f"{distribution.package}/__init__.py" not in files:
        raise ForgeError(f"{origin} has no {distribution.package}/__init__.py.")


def parse_version(text: str, origin: object) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise ForgeError(f"{origin} gives {text!r}, which is not a valid version.") from None


def some(names: Iterable[str], most: int = 5) -> str:
    listed = sorted(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def _fields(
    origin: Path, dist_info: Mapping[str, File], file: str
) -> tuple[RawMetadata, dict[str, list[str]]]:
    """Those of the core metadata, and all others."""
    content = dist_info[file].read() if file in dist_info else b""
    return parse_email(decode(content, f"{file} of {origin}"))


def _formats(origin: Path, dist_info: Mapping[str, File]) -> dict[str, Version]:
    declared = {
        "Wheel-Version": _fields(origin, dist_info, "WHEEL")[1].get("wheel-version", [None])[0],
        "Metadata-Version": _fields(origin, dist_info, "METADATA")[0].get("metadata_version"),
    }
    return {
        field: parse_version(text, f"{field} of {origin}")
        for field, text in declared.items()
        if text is not None
    }


def _cuts(path: str) -> list[int]:
    return [at for at, character in enumerate(path) if character == "/"]
