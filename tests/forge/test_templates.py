"""Generated expressions: a template keeps the meaning of what goes in, and of where it goes."""

import ast
import copy

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support.generated import FORMS, expressions, seeded
from tests.support.trees import custom, edited, tidy

PATH = "vllm/a.py"
PLACES = [
    *(f"r = {form.format('old', 'p', 'q')}" for form in FORMS if "{0}" in form),
    *(f"r = {form.format('p', 'old', 'q')}" for form in FORMS if "{1}" in form),
    *("old", "return old", "return(old)", "assert old, p", "r += old", "for r in old: pass"),
    *("if old: pass", "with old as r: pass", "raise old from p", "r = p, old", "del p[old]"),
    *("def g(r=old): pass", "@old\n    def g(): pass"),
]


class _Putting(ast.NodeTransformer):
    def __init__(self, name, code):
        self.name, self.node = name, code

    def visit_Name(self, node):
        return copy.deepcopy(self.node) if node.id == self.name else node


def put(tree, name, node):
    """The oracle: the same change on the syntax tree, where no precedence can go wrong."""
    return _Putting(name, node).visit(tree)


def parsed(code):
    return ast.parse(f"({code})", mode="eval").body


def after(edit, code):
    return edited(custom(edit), {PATH: code.encode()}, PATH)


@seeded(250)
@given(expressions(), st.sampled_from(FORMS), st.integers(0, 2), st.sampled_from(PLACES))
def test_a_template_keeps_the_meaning_of_any_expression(value, form, slot, place):
    names = ["t", "u", "v"]
    names[slot] = "hole"
    template = form.format(*names)
    code = f"async def f():\n    given(({value}))\n    {place}\n"

    def edit(file):
        (argument,) = file.calls("given")[0].args
        file.replace(file.uses("old")[0], template.replace("hole", "$x"), x=argument)

    assume("hole" in template)
    expected = put(ast.parse(code), "old", put(parsed(template), "hole", parsed(value)))
    assert ast.dump(ast.parse(after(edit, code))) == ast.dump(expected)


@seeded(80)
@given(expressions(), st.sampled_from(PLACES))
def test_a_statement_template_does_too(value, place):
    code = f"async def f():\n    given(({value}))\n"

    def edit(file):
        (match,) = file.find("given($x)")
        template = place.replace("old", "$x").replace("\n    ", "\n")
        file.replace(match.statement, template, x=match["x"])

    expected = put(ast.parse(f"async def f():\n    {place}\n"), "old", parsed(value))
    assert ast.dump(ast.parse(after(edit, code))) == ast.dump(expected)


@pytest.mark.parametrize(
    ("pattern", "template", "before", "expected"),
    [
        ("f($x)", "g($x)", "f(f(1) + f(2))", "g(g(1) + g(2))"),
        ("f($a, $*rest)", "g($*rest, first=$a)", "f(1, *b, c=2)", "g(*b, c=2, first=1)"),
        ("f($*all)", "[0, $*all]", "f(1, *b)", "[0, 1, *b]"),
        ("f($*_, key=$k)", "$k", "f(1, key=a, b=2), f(key=1 + 2) * 3", "a, (1 + 2) * 3"),
        ("$o.$name()", "call($o).$name", "a.b.run()", "call(a.b).run"),
        ("$x + $x", "2 * $x", "a + a, a + b", "2 * a, a + b"),
        ("a.b.c($x)", "$x", "from a.b import c as d\nd(1)", "from a.b import c as d\n1"),
        (
            "$n = old()",
            "$n = 1\n$n += '$n'",
            "if c:\n\tn: int = old()",
            "if c:\n\tn = 1\n\tn += '$n'",
        ),
        ("[$x]", "$x", "def f(): return[a]", "def f(): return a"),
        ("($x for $_ in it)", "[$x]", "sum(a for a in it)", "sum([a])"),
        (
            "if $test:\n    $*body",
            "while $test:\n    $*body\n    break",
            "def f():\n  if a:\n    b('''\n x''')\n    # On c.\n    c  # why\n",
            "def f():\n  while a:\n    b('''\n x''')\n    # On c.\n    c  # why\n    break\n",
        ),
    ],
)
def test_patterns_and_templates(pattern, template, before, expected):
    def edit(file):
        for match in file.find(pattern):
            match.replace(template)

    assert after(edit, before) == expected


def test_a_local_variable_is_not_the_module_of_its_name():
    code = "import a\na.f()\ndef g(a): a.f()\n[a.f() for a in b]\n"
    result = after(lambda file: [match.replace("new") for match in file.find("a.f()")], code)
    assert result == code.replace("a.f()", "new", 1)


def test_a_definition_is_replaced_with_its_decorators():
    before = "class K:\n    # Stays.\n    @slow\n    def f(self):\n        old\n    x = 1\n"
    template = "if FAST:\n    def f(self): ...\nelse:\n    $_"
    assert after(lambda file: file.replace(file.function("K.f"), template), before) == tidy("""
        class K:
            # Stays.
            if FAST:
                def f(self): ...
            else:
                @slow
                def f(self):
                    old
            x = 1
    """)
