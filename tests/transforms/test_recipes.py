"""The rules that recipes are made of."""

import pytest

from forge import Status
from forge_transforms.hpu.recipes import Everywhere, Never, Patch, Place, Wherever, recipe
from tests.support.trees import apply, tidy

STEP = Place("vllm_gaudi/a.py", "step")
OFF = Never(STEP, "self.off")


def made_of(*rules):
    return recipe(id="test", summary="", fault="", why="", change="", rules=rules)


def changed(rule, body):
    """The function's new body, or the drift."""
    code = "def step(self, a):\n" + "".join(f"    {line}\n" for line in tidy(body).splitlines())
    outcome, texts = apply(made_of(rule), {STEP.path: code})
    if outcome.status is Status.DRIFTED:
        return outcome.drift[0].expected
    return tidy(texts[STEP.path].partition("\n")[2]).strip()


def test_a_hunk_knows_the_variables_of_those_above_it():
    patch = Patch(STEP, "  $size = len($_)\n\n+ check($size)\n  use($size)\n\n- forget($size)")
    body = "n = len(a)\nuse(1)\nuse(n)\nforget(1)\nforget(n)"
    assert changed(patch, body) == "n = len(a)\nuse(1)\ncheck(n)\nuse(n)\nforget(1)"


@pytest.mark.parametrize(
    ("kind", "count", "result"),
    [
        (Patch, 1, "new(a)"),
        (Patch, 2, "one `old($x)`"),
        (Everywhere, 2, "new(a)\nnew(a)"),
        (Everywhere, 0, "one `old($x)`"),
        (Wherever, 0, "a site"),  # a transform must still change something
    ],
)
def test_how_often_a_hunk_may_match(kind, count, result):
    assert changed(kind(STEP, "- old($x)\n+ new($x)"), "old(a)\n" * count or "pass") == result


def test_a_hunk_with_two_patterns_is_a_mistake():
    with pytest.raises(ValueError, match="lines that go or lines that stay"):
        Patch(STEP, "  kept()\n- gone()")


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("if self.off:\n    x()\ny()", "y()"),
        ("if self.off:\n    x()\nelse:\n    y()", "y()"),
        ("if not self.off:\n    y()\nelse:\n    x()", "y()"),
        ("if a and self.off:\n    x()\ny()", "y()"),
        ("if a or self.off:\n    y()", "if a:\n    y()"),
        (
            "if a:\n    y()\nelif self.off:\n    x()\nelse:\n    z()",
            "if a:\n    y()\nelse:\n    z()",
        ),
        ("self.off = True\nit = self.off\nif it:\n    x()\ny()", "y()"),
        ("if a.pop() and self.off:\n    x()", "a test that only looks"),
        ("print(self.off)", "a condition that only chooses a branch"),
        ("y()", "a test of `self.off`"),
    ],
)
def test_what_a_false_condition_guards_is_deleted(body, result):
    assert changed(OFF, body) == result


def test_the_example_and_the_files_follow_from_the_rules():
    transform = made_of(Patch(STEP, "- old($x)\n+ new($x)"))
    assert transform.files == (STEP.path,)
    assert (transform.example.before, transform.example.after) == (
        "# step\nold($x)\n",
        "# step\nnew($x)\n",
    )
