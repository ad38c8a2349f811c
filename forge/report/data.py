"""A plan as JSON data."""

from dataclasses import asdict
from typing import Any

from ..manifest import outcome_as_dict
from ..plan import Part, Plan
from .summary import skip_flags


def plan_as_dict(plan: Plan) -> dict[str, Any]:
    return {
        "ok": plan.is_sound,
        "target": plan.target.name,
        "distributions": [_part(plan, part) for part in plan.parts],
        "mismatches": [
            {"missing": m.missing, "file": m.file, "line": m.line, "fatal": m.is_fatal}
            | ({"problem": m.problem} if m.problem else {})
            for m in plan.mismatches
        ],
    }


def _part(plan: Plan, part: Part) -> dict[str, Any]:
    return {
        "name": part.tree.name,
        "source_version": str(part.tree.version),
        "version": str(part.version),
        "transforms": [
            outcome_as_dict(outcome)
            | {"drift": [asdict(d) | {"way_on": skip_flags(plan, outcome)} for d in outcome.drift]}
            for outcome in part.outcomes
        ],
        "added": part.added,
        "dropped": sorted(part.tree.dropped),
        "requirements": [asdict(change) for change in part.requirement_changes],
    }
