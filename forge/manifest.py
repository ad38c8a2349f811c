"""`forge.json`: how a wheel differs from its stock source."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from .errors import ForgeError
from .metadata import RequirementChange
from .rewrite.outcome import Left, Outcome, Site, Status

NAME = "forge.json"
SCHEMA = 1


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
    transforms: list[Outcome]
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
        try:
            fields = json.loads(data)
            if (schema := fields.pop("schema")) != SCHEMA:
                raise ForgeError(f"{NAME} of {origin} has schema {schema}. Upgrade forge.")
            fields["transforms"] = [_outcome(entry) for entry in fields["transforms"]]
            fields["requirements"] = [RequirementChange(**c) for c in fields["requirements"]]
            fields["source"] = {key: fields["source"][key] for key in ("name", "version", "digest")}
            return cls(**fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ForgeError(f"{NAME} of {origin} is damaged. Pass a stock source.") from error


def outcome_as_dict(outcome: Outcome) -> dict[str, Any]:
    return {
        "id": outcome.id,
        "status": outcome.status.value,
        "sites": [asdict(site) for site in outcome.sites],
        "left": [asdict(finding) for finding in outcome.left],
        "evidence": outcome.evidence,
        "runtime": sorted(outcome.runtime),
    }


def _outcome(entry: dict[str, Any]) -> Outcome:
    return Outcome(
        entry["id"],
        Status(entry["status"]),
        sites=[Site(**site) for site in entry["sites"]],
        left=[Left(**finding) for finding in entry["left"]],
        evidence=entry["evidence"],
        runtime=set(entry["runtime"]),
    )
