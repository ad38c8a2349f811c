from forge_transforms.hpu.features.lora.plugin_lora_vocabulary import PUNICA, TRANSFORM
from tests.support.toy_plugin import assert_drifts, forged


def test_the_padding_is_left_out():
    assert "(logits[:, : up.shape[2]], hidden, down, up" in forged(TRANSFORM, PUNICA)


def test_another_way_to_add_the_logits_is_drift():
    assert_drifts(TRANSFORM, "    dispatch_bgmv_linear(", "    self.add(", "dispatch_bgmv_linear")
