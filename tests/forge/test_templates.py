"""Generated expressions: a template keeps the meaning of what goes in, and of where it goes."""

import ast
import copy

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support.generated import FORMS, expressions, seeded
from tests.support.trees import assert_drifts, custom, edited, tidy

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
            "if c:\n\tn: int = 1\n\tn += '$n'",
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


@pytest.mark.parametrize(
    ("pattern", "template", "before", "expected"),
    [
        (
            "with $c:\n    $*b",
            "log($c)\nwith $c:\n    $*b",
            "with a:\n    with b:\n        work()\n",
            "log(a)\nwith a:\n    log(b)\n    with b:\n        work()\n",
        ),
        ("f($a)", "x = $a\ng(x)", "if c:\n    f(1)\n", "if c:\n    x = 1\n    g(x)\n"),
        (
            "limit = 5",
            "limit = 30",
            "class K:\n  limit: int = 5\n",
            "class K:\n  limit: int = 30\n",
        ),
        ("old()", "new()\n# Done.", "old()\n", "new()\n# Done.\n"),
        (
            "if first:\n    $*b\nelse:\n    $*e",
            "if not first:\n    $*e\nelse:\n    $*b",
            "if first:\n    a\nelif c:\n    d\n",
            "if not first:\n    if c:\n        d\nelse:\n    a\n",
        ),
    ],
)
def test_statements_come_through_whole(pattern, template, before, expected):
    assert after(lambda f: [m.replace(template) for m in f.find(pattern)], before) == expected


@pytest.mark.parametrize("template", ["try:\n    $*b\nfinally:\n    pass", "if k:\n    $_"])
def test_an_outer_template_takes_in_insertions_and_removals(template):
    def edit(file):
        file.find("first()")[0].insert_before("zero()")
        file.find("last()")[0].remove()
        file.find("with a:\n    $*b")[0].replace(template)

    result = ast.parse(after(edit, "with a:\n    first()\n\n    last()\nend()\n"))
    calls = sorted((c for c in ast.walk(result) if isinstance(c, ast.Call)), key=lambda c: c.lineno)
    assert [call.func.id for call in calls] == ["zero", "first", "end"]


def test_a_statement_can_be_moved():
    def edit(file):
        (old,) = file.find("old()")
        old.remove()
        file.insert_after(file.tree.body[-1], "$it", it=old.statement)

    assert after(edit, "a\nold()  # why\nb\n") == "a\nb\nold()  # why\n"


def test_an_insertion_where_a_statement_is_removed():
    def edit(file):
        (old,) = file.find("old()")
        old.insert_before("new()")
        old.remove()

    assert after(edit, "a\n\nold()\n\nb\n") == "a\n\nnew()\n\nb\n"


@pytest.mark.parametrize("edit", ["insert_before", "replace", "remove"])
def test_an_elif_is_no_statement(edit):
    def change(file):
        branch = file.find("old")[0].statement
        getattr(file, edit)(branch, *([] if edit == "remove" else ["if new: pass"]))

    assert_drifts(custom(change), {PATH: "if a: pass\nelif old: pass\nelse: pass\n"}, "`elif`")


def test_a_node_from_elsewhere_keeps_its_own_code():
    foreign = ast.parse("12 + 34", mode="eval").body
    assert (
        after(lambda f: f.find("old")[0].replace("-$n", n=foreign), "x = old") == "x = -(12 + 34)"
    )
