"""`forge.json`: how a wheel differs from its stock source."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from .errors import ForgeError
from .metadata import RequirementChange
from .rewrite.outcome import Carried, Left, Outcome, Site, Status
from .rewrite.seals import Seals

NAME = "forge.json"
SCHEMA = 1

_Entry = TypeVar("_Entry", "Manifest", Carried, Site, Left, RequirementChange)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    forge: str
    target: str
    source: dict[str, str]
    """The stock source's name, version and digest."""
    version: str
    build: str
    """A digest of the wheel's files outside dist-info."""
    companion_of: str | None = None
    additions: dict[str, str] | None = None
    """The transforms that came from `--with`, each with a digest of its code."""
    transforms: list[Outcome]
    seals: Seals | None = None
    added: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    requirements: list[RequirementChange] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            **{name: value for name, value in vars(self).items() if value is not None},
            "transforms": [outcome_as_dict(outcome) for outcome in self.transforms],
            "requirements": [asdict(change) for change in self.requirements],
        }

    def as_bytes(self) -> bytes:
        return json.dumps(self.as_dict(), indent=1).encode() + b"\n"

    @classmethod
    def parse(cls, data: bytes, origin: object) -> "Manifest":
        return _parse(data, origin, way_on="Pass a stock source.")

    @classmethod
    def installed(cls, dist_info: Path) -> "Manifest | None":
        """The manifest in an installed distribution's dist-info folder; none if it is stock."""
        if not (path := dist_info / NAME).exists():
            return None
        return _parse(path.read_bytes(), dist_info, way_on="Rebuild and reinstall.")


def outcome_as_dict(outcome: Outcome) -> dict[str, Any]:
    optional = {
        "carried": [asdict(file) for file in outcome.carried],
        "refused": outcome.refused,
        "supplied": sorted(outcome.supplied),
    }
    return {
        "id": outcome.id,
        "status": outcome.status.value,
        "sites": [asdict(site) for site in outcome.sites],
        "left": [asdict(finding) for finding in outcome.left],
        "evidence": outcome.evidence,
        "runtime": sorted(outcome.runtime),
    } | {key: value for key, value in optional.items() if value}


def _parse(data: bytes, origin: object, way_on: str) -> Manifest:
    try:
        keys = json.loads(data)
        if (schema := keys["schema"]) != SCHEMA:
            raise ForgeError(f"{NAME} of {origin} has schema {schema}. Upgrade forge.")
        keys["transforms"] = [_outcome(entry) for entry in keys["transforms"]]
        keys["requirements"] = [_known(RequirementChange, c) for c in keys["requirements"]]
        keys["seals"] = {
            id: {path: {**parts} for path, parts in files.items()}
            for id, files in keys.get("seals", {}).items()
        } or None
        keys["source"] = {key: keys["source"][key] for key in ("name", "version", "digest")}
        return _known(Manifest, keys)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ForgeError(f"{NAME} of {origin} is damaged. {way_on}") from error


def _outcome(entry: dict[str, Any]) -> Outcome:
    if not isinstance(entry["id"], str):
        raise TypeError("an id is a string")
    return Outcome(
        entry["id"],
        Status(entry["status"]),
        sites=[_known(Site, site) for site in entry["sites"]],
        left=[_known(Left, finding) for finding in entry["left"]],
        evidence=entry["evidence"],
        runtime=set(entry["runtime"]),
        carried=[_known(Carried, file) for file in entry.get("carried", ())],
        refused=dict(entry.get("refused", {})),
        supplied=set(entry.get("supplied", ())),
    )


def _known(kind: type[_Entry], keys: dict[str, Any]) -> _Entry:
    """A later forge may add keys without changing the schema."""
    names = {known.name for known in fields(kind)}
    return kind(**{name: value for name, value in keys.items() if name in names})
