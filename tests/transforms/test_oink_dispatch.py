import pytest

from forge_transforms.hpu.vllm_fixes import oink_dispatch
from forge_transforms.hpu.vllm_fixes.oink_dispatch import (
    KERNELS,
    LAYERS,
    OLD_WRAPPERS,
    PLATFORM,
    TRANSFORM,
)
from tests.support.trees import (
    apply,
    assert_drifts,
    assert_rewrites,
    assert_unchanged,
    fingerprint,
    tidy,
)

IMPORT = "from vllm._forge import oink as forge_oink\n"
VIEW_TEST = "def _can_view_as_2d(t):\n    # Wrong.\n    check(t)\n    return True\n"
LAYER = "class RMSNorm:\n    def forward_native(self, x, extra):\n        return x\n"
DISPATCH = {
    KERNELS: tidy(TRANSFORM.example.before) + VIEW_TEST,
    PLATFORM: "class Platform:\n    def get_default_ir_op_priority(cls):\n        return plain()\n",
}


@pytest.fixture(autouse=True)
def our_code_is_the_known_one(monkeypatch):
    known = {fingerprint(LAYER, "RMSNorm.forward_native")}
    monkeypatch.setattr(oink_dispatch, "NATIVE_FORWARDS", known)
    monkeypatch.setattr(
        oink_dispatch, "FAULTY_VIEW_TEST", fingerprint(VIEW_TEST, "_can_view_as_2d")
    )


def test_every_platform_reads_the_variable():
    preferring = DISPATCH[PLATFORM].replace("plain()", "forge_oink.preferred_if_requested(plain())")
    assert_rewrites(TRANSFORM, PLATFORM, DISPATCH[PLATFORM], IMPORT + preferring, DISPATCH)


def test_before_the_dispatch_the_layer_asks_for_itself():
    after = """
        from vllm._forge import oink as forge_oink
        def _can_view_as_2d(t):
            return forge_oink.can_view_as_2d(t)
        class RMSNorm:
            def forward_native(self, x, extra):
                if (normalised := forge_oink.direct(self, x, extra)) is not None:
                    return normalised
                return x
    """
    assert_rewrites(TRANSFORM, LAYERS, VIEW_TEST + LAYER, after, {OLD_WRAPPERS: ""})


def test_a_conditional_keeps_its_meaning():
    code = DISPATCH[KERNELS].replace("BLACKWELL", "A if CUDA else False")
    texts = apply(TRANSFORM, {**DISPATCH, KERNELS: code})[1]
    assert "is_hpu() or (A if CUDA else False)" in texts[KERNELS]


def test_with_the_dispatch_the_layer_stays():
    assert_unchanged(TRANSFORM, LAYERS, LAYER, DISPATCH)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("return True", "return False", "known to be wrong"),
        ("supported=", "available=", "supported="),
        ("torch.ops.oink.rmsnorm", "wrappers.rmsnorm", "a call of torch.ops.oink"),
    ],
)
def test_drift(old, new, expected):
    assert_drifts(TRANSFORM, {**DISPATCH, KERNELS: DISPATCH[KERNELS].replace(old, new)}, expected)
