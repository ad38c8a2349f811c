"""The forged wheel's version and METADATA. Lines that don't change keep their bytes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from email.parser import HeaderParser

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from .errors import ForgeError
from .texts import decode

_NAME = "The source's METADATA"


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
    fields, _ = parse_email(decode(metadata, _NAME))
    return [*map(_requirement, fields.get("requires_dist", ()))]


def rewritten(metadata: bytes, version: Version, changes: Sequence[RequirementChange]) -> bytes:
    replacements = {change.old: change.new for change in changes}
    before = requirements(metadata)
    after = [Requirement(new) for old in before if (new := replacements.get(str(old), str(old)))]
    emptied = set(map(extra_of, before)) - set(map(extra_of, after))

    def value_of(name: str, value: str) -> object:
        match name.lower():
            case "version":
                return version
            case "requires-dist":
                return replacements.get(str(_requirement(value)), value)
            case "provides-extra" if value.strip() in emptied:
                return None
        return value

    # `packaging` would write every field anew, and leave out those that it does not know.
    message = HeaderParser().parsestr(decode(metadata, _NAME))
    headers = [(name, value_of(name, value)) for name, value in message.items()]
    headers += [("Requires-Dist", change.new) for change in changes if not change.old]
    head = "".join(f"{name}: {value}\n" for name, value in headers if value is not None)
    description = message.get_payload()
    return (f"{head}\n{description}" if description else head).encode()


def _requirement(text: str) -> Requirement:
    try:
        return Requirement(" ".join(text.split()))
    except InvalidRequirement:
        raise ForgeError(f"{_NAME} has an invalid requirement: {text!r}.") from None
