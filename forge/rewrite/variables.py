"""`$name` and `$*name` in patterns and templates, as names that Python's parsers take."""

import re
from itertools import count
from textwrap import dedent
from typing import NamedTuple

# Strings and comments come first, so that a dollar sign inside them stays.
_TOKEN = re.compile(
    r"""
    (?P<quote>'''|\"\"\"|'|")(?:\\.|[^\\])*?(?P=quote)
    | \#[^\n]*
    | \$(?P<many>\*)?(?P<name>\w+)
    """,
    re.VERBOSE | re.DOTALL,
)


class Variable(NamedTuple):
    name: str
    is_many: bool


def marked(code: str) -> tuple[str, dict[str, Variable]]:
    """Python, with a marker of its own for each place of a variable."""
    variables, numbers = {}, count()

    def mark(token: re.Match[str]) -> str:
        if not token["name"]:
            return token[0]
        marker = f"_forge_variable_{next(numbers)}"
        variables[marker] = Variable(token["name"], bool(token["many"]))
        return marker

    # `dedent` would also empty the blank lines inside a string.
    flush = dedent(code) if code[:1].isspace() else code
    return _TOKEN.sub(mark, flush.strip()), variables
