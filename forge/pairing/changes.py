"""What has changed under a plugin since its own release."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence

from . import callers, originals
from .duties import Duty
from .mismatch import Mismatch
from .pair import Pair
from .verdicts import GONE

Forms = Mapping[str, Collection[str]]


def duties(pair: Pair) -> list[Duty]:
    return [*originals.duties(pair), *callers.duties(pair)]


def forms(found: Iterable[Duty]) -> dict[str, list[str]]:
    """What a baseline records. It need not name what has no original."""
    by_key: dict[str, set[str]] = {}
    for duty in found:
        by_key.setdefault(duty.key, set()).add(duty.form)
    return {key: sorted(known) for key, known in sorted(by_key.items()) if any(known)}


def changed(found: Iterable[Duty], baseline: Forms) -> list[Duty]:
    return [duty for duty in found if duty.form not in baseline.get(duty.key, [""])]


def mismatches(
    found: Iterable[Duty], earlier: Sequence[Duty], release: str, feature: Callable[[str], str]
) -> Iterator[Mismatch]:
    """`earlier` are the duties in that release, whose code is shown beside the present one."""
    before = {duty.key: duty for duty in earlier if duty.form}
    for duty in found:
        old = before.get(duty.key, Duty(duty.key, "", 0))
        if not duty.form:
            problem = f"it is gone since {release}, so nothing calls {duty.key} in its place"
        elif old.form or not earlier:
            problem = f"it has changed since {release}, and the plugin has {duty.key} in its place"
        else:
            problem = f"it is new since {release}, and the plugin has {duty.key} in its place"
        yield Mismatch(
            duty.original or old.original or duty.key,
            duty.file,
            duty.line,
            duty.problem or problem,
            duty.key,
            duty.form or GONE,
            feature(duty.file),
            is_change=True,
            before=old.code,
            after=duty.code,
        )
