import pytest

from forge_transforms.hpu.vllm_fixes.lora_subclass import TRANSFORM
from tests.support.trees import assert_drifts, assert_rewrites, assert_unchanged

PATH = "vllm/lora/layers/column.py"
REAL_SITE = {TRANSFORM.example.path: TRANSFORM.example.before}
IMPORTS = (
    "from vllm.ops import Column, MergedColumnParallelLinear as Merged, maybe_get_oot_by_class\n"
)
EXTRA = "forge_lora.is_plugin_subclass(layer, Column)"


def module(test, added=""):
    return f"{IMPORTS}{added}def pick(cls, layer):\n    kind = {OOT}\n    return {test}\n"


OOT = "maybe_get_oot_by_class(Column)"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"type(layer) is {OOT}", f"type(layer) is {OOT} or {EXTRA}"),
        ("type(layer) is kind and n", f"(type(layer) is kind or {EXTRA}) and n"),
        ("type(layer) is not Column", f"type(layer) is not Column and not {EXTRA}"),
        ("Column == layer.__class__", f"Column == layer.__class__ or {EXTRA}"),
    ],
)
def test_shapes(before, after):
    added = "from vllm._forge import lora as forge_lora\n"
    assert_rewrites(TRANSFORM, PATH, module(before), module(after, added))


@pytest.mark.parametrize(
    ("test", "left"),
    [
        ("type(layer).__name__ == 'Column'", 0),
        ("f'got {type(layer)}'", 0),
        ("isinstance(layer, Column)", 0),
        ("type(layer) is int", 0),
        ("isinstance(layer, Merged) and type(layer) is Merged", 1),
    ],
)
def test_near_misses(test, left):
    assert len(assert_unchanged(TRANSFORM, PATH, module(test), REAL_SITE).left) == left


def test_type_tests_outside_lora_stay():
    assert_unchanged(TRANSFORM, "vllm/quantise.py", module("type(layer) is Column"), REAL_SITE)


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("type(cls.base_layer) is not kind", "a given layer"),
        ("type(layer) in (Column,)", "of the form"),
        ("type(layer) is cls.kind", "layer classes"),
    ],
)
def test_unknown_shapes(test, expected):
    assert_drifts(TRANSFORM, {PATH: module(test), **REAL_SITE}, expected)
