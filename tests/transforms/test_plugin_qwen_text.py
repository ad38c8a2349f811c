from forge import Status
from forge_transforms.hpu.features.hybrid.plugin_qwen_text import MODULE, TRANSFORM
from tests.support.porting import EARLIER
from tests.support.toy_plugin import forged, run


def test_the_text_model_is_registered_after_its_layer_is_replaced():
    assert forged(TRANSFORM, MODULE).endswith("Attention\nforge_qwen_text.register()\n")


def test_a_vllm_whose_text_model_knows_its_positions_needs_nothing():
    model = "class Qwen3_5ForCausalLMBase:\n    def get_mrope_input_positions(self): ...\n"
    vllm = EARLIER | {"vllm/model_executor/models/qwen3_5.py": model}
    assert run(TRANSFORM, vllm=vllm)[0].status is Status.NOT_NEEDED
