"""Whether a break has been judged, in the form that it has now."""

from collections.abc import Sequence, Set

from ..rewrite.outcome import Outcome, Verdict, Verdicts

GONE = "gone"
"""The form of a function that is no more."""
ANY_FORM = "any"
"""Only for a verdict that rests on a refusal: code that never runs may change as it likes."""


class Judge:
    def __init__(self, table: Verdicts, outcomes: Sequence[Outcome], mending: Set[str]) -> None:
        """`mending` are the transforms that a verdict may rest on."""
        self._tables = [table, *(outcome.judged for outcome in outcomes)]
        self._mending, self._refused = mending, refused_by(outcomes)

    def clears(self, key: str, form: str) -> bool:
        forms = {f: it for table in self._tables for f, it in table.get(key, {}).items()}
        if ANY_FORM in forms and forms[ANY_FORM].refused in self._refused:
            return True
        it = forms.get(form, Verdict())
        return bool(it.harmless) or it.ported in self._mending or it.refused in self._refused


def refused_by(outcomes: Sequence[Outcome]) -> set[str]:
    return {feature for outcome in outcomes for feature in outcome.refused}
