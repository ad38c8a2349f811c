import ast

import libcst as cst
import pytest

from forge import Example, Transform
from tests.support.trees import assert_drifts, edited, tidy, together, workspace

PATH = "vllm/a.py"


def transform(edit, id="test"):
    texts = dict.fromkeys(["summary", "fault", "why", "change", "retire"], "")
    return Transform(
        id=id,
        example=Example("", "", ""),
        files=(PATH,),
        triggers=("old",),
        rewrite=lambda context: edit(context.file(PATH)),
        **texts,
    )


def after(edit, code):
    return edited(transform(edit), {PATH: code}, PATH)


def old_statements(file):
    return [file.parent(call) for call in file.calls("old")]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import a.b\na.b.c", ["a.b.c"]),
        ("import a.b as x\nx.c", ["x.c"]),
        ("from a.b import c as x\nx", ["x"]),
        ("def f():\n    from a import b as x\n    x.c\nx.c", ["x.c"]),
        ("import a\nx = a.b\nx.c", ["x.c"]),
        ("import a\ngetattr(a.b, 'c')", ["getattr(a.b, 'c')"]),
        ("try:\n    import a\nexcept ImportError:\n    a = None\na.b.c", ["a.b.c"]),
        ("import a\nclass K:\n    a = 1\n    def f(self): a.b.c", ["a.b.c"]),
        ("import a\n(a\n .b\n .c)", ["a\n .b\n .c"]),
        ("import a\ndef f(a): a.b.c", []),
        ("import a\ndef f():\n    for a in x: a.b.c", []),
        ("import z as a\na.b.c", []),
        ("import a\n'a.b.c'  # a.b.c", []),
        ("x = y\ny = x\nx.b.c", []),
    ],
)
def test_names_resolve_through_scopes_and_aliases(code, expected):
    file = workspace({PATH: code}).parse(PATH)
    assert [file.code(node) for node in file.uses("a.b.c")] == expected


def test_relative_imports_resolve():
    file = workspace({"vllm/p/q.py": "from ..r import s\ns"}).parse("vllm/p/q.py")
    assert len(file.uses("vllm.r.s")) == 1


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("if x:\n    old()\n    y\n", "if x:\n    y\n"),
        ("if x:\n    old()\n    old()\n", "if x:\n    pass\n"),
        ("if x: old()\n", "if x: pass\n"),
        ("old(); y\n", "y\n"),
        ("y; old()\n", "y; pass\n"),
        ("old(); old()\ny\n", "pass\ny\n"),
        ("x\n\nold(\n  1)  # why\n\ny\n", "x\n\ny\n"),
    ],
)
def test_remove(before, expected):
    assert after(lambda file: file.remove(*old_statements(file)), before) == expected


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("def f():\n\t'doc'\n\tx\n", "def f():\n\t'doc'\n\tif a:\n\t\tb('''\n c''')\n\tx\n"),
        ("def f():\n  # on x\n  x", "def f():\n  if a:\n    b('''\n c''')\n  # on x\n  x"),
        ("def f():\n  'doc'", "def f():\n  'doc'\n  if a:\n    b('''\n c''')"),
    ],
)
def test_inserted_code_follows_the_file_but_strings_stay(before, expected):
    code = "if a:\n    b('''\n c''')"
    assert after(lambda file: file.insert_first(file.function("f"), code), before) == expected


def test_insert_into_a_one_line_function():
    def insert(code):
        return lambda file: file.insert_first(file.function("f"), code)

    assert after(insert("a\nb"), "def f(): x\n") == "def f(): a; b; x\n"
    assert_drifts(transform(insert("if a: b")), {PATH: "def f(): x\n"}, "a line of its own")


@pytest.mark.parametrize(
    ("before", "expected"),
    [("not old", "not (a or b)"), ("f(old)", "f(a or b)"), ("x = old", "x = a or b")],
)
def test_an_operand_keeps_its_precedence(before, expected):
    assert after(lambda file: file.replace(file.uses("old")[0], "a or b"), before) == expected


def test_only_imports_that_an_edit_made_unused_go():
    def edit(file):
        file.remove(*old_statements(file))
        file.remove_unused_imports()

    before = "import a, idle\nfrom m import (\n    b,\n    c,\n)\nimport d\nold(a, b, c, d)\nb\n"
    assert after(edit, before) == "import idle\nfrom m import (\n    b,\n)\nb\n"


def test_a_runtime_import_avoids_taken_names_and_follows_future_imports():
    before = '"""Doc."""\nfrom __future__ import annotations\nforge_memory = old\n'
    result = after(lambda f: f.replace(f.uses("old")[0], f.runtime("memory")), before)
    assert result == tidy('''
        """Doc."""
        from __future__ import annotations
        from vllm._forge import memory as forge_memory_
        forge_memory = forge_memory_
    ''')


def test_nothing_matched_is_drift():
    assert_drifts(transform(lambda file: None), {PATH: "x\n"}, "a site with old")


def test_a_site_that_was_passed_over_is_drift():
    first_only = transform(lambda file: file.replace(file.uses("old")[0], "print"))
    assert together({PATH: "old\n"}, first_only)[0] == ""
    assert "a.py:2 no site left" in together({PATH: "old\nid(old)\n"}, first_only)[0]


def test_a_result_that_does_not_compile_is_drift():
    misplace = transform(lambda file: file.replace(file.tree.body[0], "return"))
    assert "code that compiles" in together({PATH: "old\n"}, misplace)[0]


def test_overlapping_edits_are_drift():
    def edit(file):
        for node in file.near(ast.expr, "old"):
            file.replace(node, "new")

    assert_drifts(transform(edit), {PATH: "f(old)\n"}, "sites apart")


def test_a_transformer_on_a_definition_keeps_the_other_lines():
    class Renaming(cst.CSTTransformer):
        def leave_Name(self, original, updated):
            return updated.with_changes(value=updated.value.replace("old", "new"))

    before = "old\nclass K:\n\tdef f():\n\t\ttry: old\n\t\texcept E : pass\n"
    result = after(lambda file: file.replace(file.function("K.f"), Renaming), before)
    assert result == before.replace("try: old", "try: new")
