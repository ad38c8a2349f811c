"""Generated Python for property tests."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

# One for each level of precedence, and for each kind of place that takes an expression.
FORMS = [
    *("{0} if {1} else {2}", "lambda: {0}", "{0} or {1}", "{0} and {1}", "not {0}", "{0} < {1}"),
    *("{0} not in {1}", "{0} | {1}", "{0} - {1}", "{0} * {1}", "-{0}", "{0} ** {1}", "await {0}"),
    *("{0}.real", "{0}({1}, k={2})", "f(*{0}, **{1})", "{0}[{1}]", "w[{0}:{1}]", "[{0}, *{1}]"),
    *("({0}, {1})", "{{{0}: {1}, **{2}}}", "[{0} for i in {1} if {2}]", "(n := {0})"),
    *("({0} for i in {1})", "(yield {0})"),
]
_BARE = ["{0}, {1}", "n := {0}", "yield {0}", "{0}  # é\n  + {1}", "{0}\n    .real", "{0} or\n{1}"]
_ATOMS = ["a", "1", "1.5", "'é$x'", "'a'\n'b'", "'''\n  two\n'''", "f'{a!r}'", "...", "[]"]


def expressions():
    """Text that is an expression once it stands in parentheses."""

    def combine(inner):
        forms = st.sampled_from(FORMS + _BARE)
        operands = st.lists(inner.map("({})".format), min_size=3, max_size=3)
        return st.builds(lambda form, parts: form.format(*parts), forms, operands)

    return st.recursive(st.sampled_from(_ATOMS), combine, max_leaves=6)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
