"""A plan as JSON data."""

from dataclasses import asdict
from typing import Any

from ..manifest import outcome_as_dict
from ..pairing.mismatch import Mismatch
from ..plan import Part, Plan
from . import pairing
from .summary import skip_flags


def plan_as_dict(plan: Plan) -> dict[str, Any]:
    hints = pairing.hints_for(plan, plan.mismatches)
    return {
        "ok": plan.is_sound,
        "target": plan.target.name,
        "distributions": [_part(plan, part) for part in plan.parts],
        "mismatches": [_mismatch(m, hints.get(m.missing, "")) for m in plan.mismatches],
        "refused": pairing.refused(plan),
        "unproven": pairing.is_unproven(plan),
    }


def _mismatch(m: Mismatch, hint: str) -> dict[str, Any]:
    optional = {"problem": m.problem, "feature": m.feature, "refused": m.is_refused, "hint": hint}
    optional |= {"key": m.key, "form": m.form, "before": m.before, "after": m.after}
    always = {"missing": m.missing, "file": m.file, "line": m.line, "fatal": m.is_fatal}
    return always | {key: value for key, value in optional.items() if value}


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
