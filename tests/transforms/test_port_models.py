from forge_transforms.hpu.plugin_ports.port_models import MODELS_FILE, REGISTRY, TRANSFORM
from tests.support.porting import LATER, port

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before
HANDED_OVER = {REGISTRY: '_TRANSFORMERS_SUPPORTED_MODELS = {"LlamaForCausalLM": 1, "Other": 2}\n'}
NATIVE = {"vllm/model_executor/models/llama.py": "class LlamaForCausalLM: ...\n"}
PLUGIN = {PATH: BEFORE, MODELS_FILE: "def register_model():\n    pass\n"}


def test_llama_stays_native_while_that_model_ships():
    _, texts = port(TRANSFORM, PLUGIN, LATER | HANDED_OVER | NATIVE)
    assert texts[MODELS_FILE].count(".register_model(") == 1
    assert '("LlamaForCausalLM", "vllm.model_executor.models.llama:Llama' in texts[MODELS_FILE]


def test_without_it_the_backend_serves_llama():
    assert list(port(TRANSFORM, PLUGIN, LATER | HANDED_OVER)[1]) == [PATH]
