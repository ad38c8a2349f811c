from forge_transforms.hpu.plugin_fixes.plugin_lora_vocabulary import PUNICA_FILE, TRANSFORM
from tests.support.trees import assert_drifts


def test_another_way_to_add_the_logits_is_drift():
    code = TRANSFORM.example.before.replace("    dispatch_bgmv_linear(", "    self.add(")
    assert_drifts(TRANSFORM, {PUNICA_FILE: code}, "dispatch_bgmv_linear")
