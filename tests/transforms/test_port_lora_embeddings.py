from forge import Status
from forge_transforms.hpu.features.lora.port_lora_embeddings import LAYER, PUNICA, TRANSFORM
from tests.support.porting import LATER
from tests.support.toy_plugin import assert_drifts, forged, run

ORIGINAL = "vllm/lora/layers/embedding.py"
OFFSETS = {ORIGINAL: LATER[ORIGINAL].replace(" * self.base_layer.org_vocab_size", "")}


def test_the_only_row_is_read():
    text = forged(TRANSFORM, LAYER, vllm=LATER | OFFSETS)
    assert "offsets = wrapper._embeddings_indices[:count]\n" in text
    assert "(ids + offsets, self" in text


def test_a_slot_becomes_an_offset():
    assert "ids + offsets * self.base_layer.org_vocab_size," in forged(TRANSFORM, LAYER)


def test_another_look_up_is_drift():
    assert_drifts(TRANSFORM, "ids + offsets", "shifted(ids, offsets)", "lora_a_stacked_2d")


def test_two_rows_of_offsets_need_no_port():
    vllm = {PUNICA: LATER[PUNICA].replace("(tokens", "(2, tokens")}
    assert run(TRANSFORM, vllm=vllm | OFFSETS)[0].status is Status.NOT_NEEDED
