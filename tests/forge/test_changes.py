"""A change under the plugin's copies, and anything new that is asked of it, needs a verdict."""

from functools import partial

import click
import pytest

from forge import ForgeError, Verdict
from forge.report import summary
from tests.support import pairs
from tests.support.pairs import OWN

SCALED = "        scaled = clamp(x) * self.factor\n"
CALL = '        self.rpc("never_answered")\n'
HALVED = SCALED, SCALED.replace("*", "/")


@pytest.fixture
def plan(tmp_path):
    return partial(pairs.plan, tmp_path)


def keys(plan):
    return {mismatch.key for mismatch in plan.mismatches if mismatch.is_fatal}


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        (*HALVED, "FastNorm.forward_oot"),
        ("min(x, 9)", "min(x, 8)", "FastNorm.forward_oot"),
        ("return 2", "return 4", "FastNorm.forward_oot"),
        ("** 0.5", "** 0.25", "FastNorm.forward_oot"),
        ("self.name(folder)", "self.name(folder), 1", "FastNorm.save"),
        ("def save", "def store", "FastNorm.save"),
        ("    def save", "    @property\n    def save", "FastNorm.save"),
        ("def inherited", "def own", "FastNorm.own"),
        ("x):\n        raise NotImplementedError", "x):\n        return x", "FastNorm.hook"),
        ("list(weights)", "sorted(weights)", "layers.load"),
        ("weights", "tensors", "layers.load"),
        ("x + 3", "x - 3", "FastScheme.apply"),
        (
            SCALED,
            f"        if not current_platform.is_cuda(): x += 1\n{SCALED}",
            "FastNorm.forward_oot",
        ),
        (
            SCALED,
            f"        if current_platform.is_cuda() or x: x += 1\n{SCALED}",
            "FastNorm.forward_oot",
        ),
    ],
)
def test_a_change_of_meaning_stops_the_build(plan, old, new, key):
    assert keys(plan(old, new)) == {key}


@pytest.mark.parametrize(
    "code",
    [
        "# A comment.",
        "logger.debug('%s of %s', x, self.describe(x))",
        "for it in x.parts(): logger.debug('%s', it)",
        "if x: pass\n        else: logger.info('none')",
        "if current_platform.is_rocm(): x = x + 1",
        "if current_platform.is_cuda() and x: return self.fused(x)",
        "if not current_platform.is_out_of_tree(): return self.name(x)",
        "if x and current_platform.is_cpu():\n            x = 0\n        elif HAS_TRITON: x = 1",
    ],
)
def test_logging_and_other_devices_need_no_verdict(plan, code):
    assert keys(plan(SCALED, f"        {code}\n{SCALED}")) == set()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("scaled", "bigger"),
        ("* self.factor", "* (1 if current_platform.is_xpu() else self.factor)"),
        ("return 1", "return 5"),
        ("return 0", "return 5"),
        ('".bin"', '".pt"'),
        ("hook(self, x)", "hook(self, x, unused=None)"),
        (CALL, f'{CALL}        self.rpc("ping")\n'),
    ],
    ids=[
        *("a local's name", "a choice for another device", "an inherited method"),
        *("another module", "what super() runs too", "a stub's option", "a default for all"),
    ],
)
def test_what_no_copy_depends_on_needs_no_verdict(plan, old, new):
    assert keys(plan(old, new)) == set()


def test_a_patch_of_a_name_that_is_only_passed_on_is_seen(plan):
    load = "def load(weights):\n    return list(weights)\n"
    edits = load, "from vllm.tools import load\n", "def unrelated", f"{load}def unrelated"
    assert keys(plan(*edits)) == {"layers.load"}


@pytest.mark.parametrize(
    ("call", "key"),
    [
        ('self.rpc("flush")', "Worker.flush()"),
        ('self.rpc(method="flush")', "Worker.flush()"),
        ("self.worker.flush()", "Worker.flush()"),
        ('self.rpc("resize")', "Worker.resize()"),
        ('self.rpc("probe")', "Worker.probe()"),
        ('self.rpc("step", args=(1, 2))', "Worker.step()"),
        ('self.rpc("step", args=(1,), kwargs={"late": 1})', "Worker.step()"),
        ("kind(0, True, lock=None)", "Worker.__init__()"),
        ('more = {"is_driver": True, "lock": None}', "Worker.__init__()"),
    ],
)
def test_a_new_call_that_the_worker_cannot_answer(plan, call, key):
    assert keys(plan(CALL, f"{CALL}        {call}\n")) == {key}


def test_a_call_that_was_never_answered_matters_in_a_new_place(plan):
    again = f"{CALL}    def each_step(self):\n{CALL}"
    assert keys(plan(CALL, CALL * 2)) == set()
    assert keys(plan(CALL, again)) == {"Worker.never_answered()"}


def test_a_new_parameter_of_a_constructor(plan):
    result = plan("__init__(self, size)", "__init__(self, size, sparse=None)")
    assert keys(result) == {"FastNorm.__init__", "FastNorm.__init__(sparse)"}


def test_the_report_shows_the_change(plan):
    lines = [click.unstyle(line).strip() for line in summary.problems(plan(*HALVED))]
    assert lines[0].endswith("1 break in layers")
    assert (
        f"it has changed since {OWN}, and the plugin has FastNorm.forward_oot in its place" in lines
    )
    assert [line for line in lines if line.startswith(("- ", "+ "))] == [
        "-    scaled = clamp(x) * self.factor",
        "+    scaled = clamp(x) / self.factor",
    ]


@pytest.mark.parametrize(
    ("verdict", "selected", "holds"),
    [
        (Verdict(harmless="The factor is 1."), (), True),
        (Verdict(harmless=""), (), False),
        (Verdict(ported="port"), ("port",), True),
        (Verdict(ported="port"), (), False),
        (Verdict(ported="idle"), ("port", "idle"), False),
        (Verdict(refused="layers"), (), False),
    ],
)
def test_a_verdict_holds_for_its_form_while_its_ground_stands(plan, verdict, selected, holds):
    (change,) = plan(*HALVED).mismatches
    options = {"verdicts": {change.key: {change.form: verdict}}, "selected": selected}
    assert plan(*HALVED, **options).is_sound == holds
    assert not plan(SCALED, SCALED.replace("*", "+"), **options).is_sound


def test_only_a_refusal_holds_for_any_form(plan):
    call = CALL, f'{CALL}        self.rpc("flush")\n'

    def is_sound(verdict):
        return plan(
            *call, selected=["refuse"], verdicts={"Worker.flush()": {"any": verdict}}
        ).is_sound

    assert is_sound(Verdict(refused="layers"))
    assert not is_sound(Verdict(harmless="Trust me."))


def test_the_modules_of_a_refused_feature_need_no_verdict(plan):
    assert plan(*HALVED, selected=["refuse"]).is_sound


def test_with_a_baseline_the_own_release_is_read_only_to_show_a_change(plan):
    options = {"baselines": {OWN: plan(version=OWN).pairing.baseline()}, "own_at_hand": False}
    assert plan(**options).is_sound
    assert keys(plan(*HALVED, **options)) == {"FastNorm.forward_oot"}
    assert keys(plan("def save", "def store", **options)) == {"FastNorm.save"}
    assert keys(plan(*HALVED, version=OWN, **options)) == {"FastNorm.forward_oot"}


def test_a_pair_that_cannot_be_examined_does_not_build(plan):
    with pytest.raises(ForgeError, match=f"also needs the stock vllm {OWN}"):
        plan(own_at_hand=False)
