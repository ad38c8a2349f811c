"""Transforms that meet: both get their way, or the drift names both."""

import ast
import itertools

import libcst as cst
import pytest
from hypothesis import event, given
from hypothesis import strategies as st

from forge import Transform
from tests.support.generated import seeded
from tests.support.trees import custom, fingerprint, rewritten, together, workspace

PATH = "vllm/a.py"
HEAD = "from elsewhere import a, b, f, g, h, k, note\n"
RULES = [
    ("f($x)", "h($x)"),
    ("f($x)", "$x or k"),
    ("g($x, $y)", "$y - $x"),
    ("g($x, $y)", "k($x)"),
    ("a", "not k"),
    ("a", "k if note else h"),
    ("b", "(k, h)"),
    ("$x * $y", "k($x, $y)"),
    ("r = $x", "note(1)\nr = $x"),
    ("r = $x", "if k:\n    r = [$x]"),
]
VALUES = st.recursive(
    st.sampled_from(["a", "b"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["f({0})", "g({0},\n  {1})", "({0}) * ({1})"]), inner, inner
    ),
    max_leaves=4,
)


def by_rule(id, pattern, template):
    def edit(file):
        for match in file.find(pattern):
            if not isinstance(getattr(match.node, "ctx", None), ast.Store):
                match.replace(template)

    return custom(edit, id)


def meaning(code):
    return ast.dump(ast.parse(code))


def alone(code, transform):
    """None where it has nothing to do there."""
    drift, texts = together({PATH: code}, transform)
    return None if drift else texts[PATH]


@seeded(80)
@given(VALUES, st.lists(st.sampled_from(RULES), min_size=2, max_size=2, unique=True))
def test_two_in_one_statement_give_a_result_of_both_or_name_both(value, rules):
    code = f"{HEAD}r = g(f(a), {value}) * b\n"
    one, other = (by_rule(id, *rule) for id, rule in zip(["one", "other"], rules, strict=True))
    drift, texts = together({PATH: code}, one, other)
    event("drift" if drift else "composed")
    if drift:
        assert all("one" in line and "other" in line for line in drift.splitlines())
    else:
        orders = itertools.permutations([one, other])
        in_turn = [alone(alone(code, first), second) for first, second in orders]
        assert meaning(texts[PATH]) in [meaning(result) for result in in_turn if result]


@pytest.mark.parametrize("order", [1, -1])
def test_an_outer_edit_takes_in_an_inner_one_and_keeps_its_stock_line(order):
    lead = custom(lambda file: file.insert_before(file.tree.body[1], "note(1)\nnote(2)"), "lead")
    inner, outer = by_rule("inner", "a", "b or k"), by_rule("outer", "f($x)", "not $x")
    space = workspace({PATH: f"{HEAD}h\nr = f(a)\n"})
    outcomes, changes = rewritten(space, [lead, inner, outer][::order], gated=True)
    assert changes[PATH].decode().endswith("h\nr = not (b or k)\n")
    assert [site.line for id in ("inner", "outer") for site in outcomes[id].sites] == [3, 3]
    own = outcomes["inner"].drafts[PATH]
    assert own.after.startswith(own.before.rpartition(b"a")[0])
    assert b"b or k" in own.after.removeprefix(own.before.rpartition(b"a")[0])


@pytest.mark.parametrize(
    ("first", "second", "found"),
    [(("f", "h"), ("f($x)", "k($x)"), "is gone"), (("a", "b"), ("f($x)", "k"), "undoes")],
)
def test_a_lost_edit_names_both(first, second, found):
    drift, _ = together({PATH: f"{HEAD}f(a)\n"}, by_rule("one", *first), by_rule("other", *second))
    assert "other to apply together with one" in drift
    assert found in drift


def test_two_change_one_import():
    one = custom(lambda file: file.move_imports({"m.a": "n.a"}), "one")
    other = custom(lambda file: file.move_imports({"m.b": "o.new"}), "other")
    drift, texts = together({PATH: "from m import a, b, c\n"}, one, other)
    assert (drift, texts[PATH]) == (
        "",
        "from m import c\nfrom o import new as b\nfrom n import a\n",
    )


@pytest.mark.parametrize("order", [1, -1])
def test_an_import_stays_for_a_use_that_another_inserts(order):
    def drop(file):
        file.find("torch.old()")[0].remove()
        file.remove_unused_imports()

    use = custom(lambda file: file.insert_first(file.function("f"), "torch.new()"), "use")
    code = "import torch\ntorch.old()\ndef f():\n    pass\n"
    assert "import torch" not in together({PATH: code}, custom(drop))[1][PATH]
    drift, texts = together({PATH: code}, *[custom(drop), use][::order])
    assert (drift, texts[PATH]) == ("", "import torch\ndef f():\n    torch.new()\n    pass\n")


def test_two_ask_for_one_name_from_different_places():
    def asking(origin):
        def edit(file):
            file.insert_after(file.tree.body[-1], "$it()", it=file.imported(f"{origin}.util"))

        return custom(edit, origin)

    drift, texts = together({PATH: "import os\nos\n"}, asking("x"), asking("y"))
    assert drift == ""
    assert "from x import util\nfrom y import util as util_\n" in texts[PATH]
    assert texts[PATH].endswith("util()\nutil_()\n")


def test_two_insert_at_the_top_of_one_function():
    first = [
        custom(lambda f, n=n: f.insert_first(f.function("f"), f"{n}()"), n) for n in ("id", "dir")
    ]
    drift, texts = together({PATH: "def f():\n    pass\n"}, *first)
    assert (drift, texts[PATH]) == ("", "def f():\n    id()\n    dir()\n    pass\n")


def test_two_removals_leave_a_pass():
    removers = [custom(lambda f, n=n: f.find(f"{n}()")[0].remove(), n) for n in ("id", "dir")]
    drift, texts = together({PATH: "if 1:\n    id()\n    dir()\n"}, *removers)
    assert (drift, texts[PATH]) == ("", "if 1:\n    pass\n")


class _Subtracting(cst.CSTTransformer):
    def leave_Add(self, original, updated):
        return cst.Subtract()


@pytest.mark.parametrize("order", [1, -1])
def test_code_that_one_relies_on_is_checked_after_the_other_changed_it(order):
    code = "def kernel(x):\n    return x + 1\nid(0)\n"

    def rely(file):
        file.recognise(file.function("kernel"), [fingerprint(code, "kernel")], "the known kernel")
        file.find("id(0)")[0].replace("id(1)")

    codemod = Transform(id="codemod", summary="", files=(PATH,), rewrite=_Subtracting)
    drift, _ = together({PATH: code}, *[custom(rely, "rely"), codemod][::order])
    assert "a.py:1 the known kernel, for rely to apply together with codemod" in drift


def test_a_site_that_another_writes_names_both():
    writer = custom(lambda file: file.insert_after(file.tree.body[-1], "f(b)"), "writer")
    drift, _ = together({PATH: f"{HEAD}f(a)\nk\n"}, by_rule("mender", "f($x)", "h($x)"), writer)
    assert "no site left once rewritten, after mender and writer together" in drift


def test_two_get_variables_of_their_own():
    def hoisting(name):
        def edit(file):
            (call,) = file.find(f"{name}($x)")
            call.insert_before("$it = k($x)", it=(variable := file.new_name("tmp")))
            call.replace("$it", it=variable)

        return custom(edit, name)

    drift, texts = together({PATH: f"{HEAD}r = f(a) + g(b)\n"}, hoisting("f"), hoisting("g"))
    assert (drift, texts[PATH]) == ("", f"{HEAD}tmp = k(a)\ntmp_ = k(b)\nr = tmp + tmp_\n")


def test_an_overwritten_value_is_seen_though_it_stands_elsewhere_too():
    setters = [by_rule(id, "z = $_", f"z = {n}") for id, n in (("one", 30), ("other", 60))]
    assert "undoes" in together({PATH: "z = 5\nw = 'z = 30'\n"}, *setters)[0]


def test_a_site_that_another_writes_right_beside_the_first_is_seen():
    writer = custom(lambda file: file.insert_before(file.tree.body[1], "f(b)"), "writer")
    drift, _ = together({PATH: f"{HEAD}r = f(a)\n"}, by_rule("mender", "f($x)", "h($x)"), writer)
    assert "mender and writer" in drift
