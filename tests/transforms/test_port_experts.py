from forge_transforms.hpu.features.experts.port_experts import TRANSFORM
from forge_transforms.hpu.recipes import EXPERTS
from tests.support.toy_plugin import assert_drifts, forged


def test_the_copies_go_and_the_direct_call_stays(all_code_is_known):
    text = forged(TRANSFORM, EXPERTS)
    assert text.endswith("if _MOE_COMPILE:\n    forge_direct_calls.call_directly(MoERunner)\n")
    assert "def " not in text


def test_a_copy_that_is_not_known_stays():
    assert_drifts(TRANSFORM, "", "", "the known patched_fused_moe_forward")
