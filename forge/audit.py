"""What remains after the rewrite. Lines refer to the files as the wheel holds them."""

from collections.abc import Mapping, Sequence

from .plan import Part
from .rewrite.context import Main
from .rewrite.engine import run
from .rewrite.outcome import Finding


def audit(part: Part) -> Mapping[str, Sequence[Finding]]:
    target = part.target
    forged = target.workspace({**part.tree.sources, **part.changes})
    left = {
        f"left by {outcome.id}": sorted(set(run(target.transform(outcome.id), forged, Main()).left))
        for outcome in part.outcomes
        if outcome.left
    }
    explained = {(site.file, site.line) for sites in left.values() for site in sites}
    return {
        kind: sorted({site for site in sites if (site.file, site.line) not in explained})
        for kind, sites in (target.audit(forged) if target.audit else {}).items()
    } | left
