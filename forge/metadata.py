"""The forged wheel's version and METADATA. Lines that don't change keep their bytes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from .errors import ForgeError


@dataclass(frozen=True)
class RequirementChange:
    """Without `new` it is a removal, and without `old` an addition."""

    old: str | None
    new: str | None
    reason: str


def checked_label(label: str) -> str:
    try:
        return str(Version(f"0+{label}").local)
    except InvalidVersion:
        raise ForgeError(
            f"{label!r} is no valid local version. Use letters, digits and dots."
        ) from None


def labelled(version: Version, label: str) -> Version:
    """Replace the version's own label, but keep a commit in it."""
    parts = label.split(".")
    commits = [p for p in (version.local or "").split(".") if re.fullmatch("g[0-9a-f]{6,40}", p)]
    return Version(f"{version.public}+{'.'.join(dict.fromkeys(parts + commits))}")


def extra_of(requirement: Requirement) -> str | None:
    found = re.search(r'\bextra == "([^"]+)"', str(requirement.marker))
    return found[1] if found else None


def requirements(metadata: bytes) -> list[Requirement]:
    fields = map(_field, _split(metadata)[0])
    return [_requirement(value) for name, value in fields if name == "requires-dist"]


def rewritten(metadata: bytes, version: Version, changes: Sequence[RequirementChange]) -> bytes:
    replacements = {change.old: change.new for change in changes}
    before = requirements(metadata)
    after = [Requirement(new) for old in before if (new := replacements.get(str(old), str(old)))]
    emptied = set(map(extra_of, before)) - set(map(extra_of, after))

    headers, body = _split(metadata)
    lines = []
    for header in headers:
        name, value = _field(header)
        if name == "version":
            lines.append(f"Version: {version}\n".encode())
        elif name == "requires-dist" and (old := str(_requirement(value))) in replacements:
            lines += [f"Requires-Dist: {new}\n".encode()] if (new := replacements[old]) else []
        elif not (name == "provides-extra" and value in emptied):
            lines.append(header)
    lines += [f"Requires-Dist: {change.new}\n".encode() for change in changes if not change.old]
    return b"".join([*lines, body])


def _split(metadata: bytes) -> tuple[list[bytes], bytes]:
    """The headers, each with its continuation lines, and the description."""
    blank = re.search(rb"(?<=\n)\r?\n", metadata)
    end = blank.start() if blank else len(metadata)
    head = metadata[:end].removesuffix(b"\n") + b"\n"
    return re.findall(rb".*\n(?:[ \t].*\n)*", head), metadata[end:]


def _field(header: bytes) -> tuple[str, str]:
    name, _, value = header.decode(errors="replace").partition(":")
    return name.lower(), " ".join(value.split())


def _requirement(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise ForgeError(f"The source's METADATA has an invalid requirement: {text!r}.") from None
