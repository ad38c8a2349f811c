from forge import Status
from forge_transforms.hpu.features.lora.port_lora_embeddings import PUNICA, TRANSFORM
from forge_transforms.hpu.recipes import Place
from tests.support.porting import LATER
from tests.support.toy_plugin import forged, run


def test_the_only_row_is_read():
    text = forged(TRANSFORM, Place("vllm_gaudi/ops/hpu_lora.py"))
    assert text == "offsets = wrapper._embeddings_indices[:count]\n"


def test_two_rows_need_no_port():
    vllm = {PUNICA: LATER[PUNICA].replace("(tokens", "(2, tokens")}
    assert run(TRANSFORM, vllm=vllm)[0].status is Status.NOT_NEEDED
