from forge_transforms.hpu.plugin_ports.port_features import MODELS_FILE, TRANSFORM
from forge_transforms.hpu.rules.porting import PLATFORM_FILE
from tests.support.porting import LATER, ported

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before
MODELS = {
    MODELS_FILE: """
        def register_model():
            from vllm_gaudi.models.minimax_m2 import Mini
            Registry.register_model("Mini", "vllm_gaudi.models.minimax_m2:Mini")
            Registry.register_model("Seed", "vllm_gaudi.models.seed_oss:Seed")
            Registry.register_model("Moe", "vllm_gaudi.models.qwen3_moe:Moe")
    """
}
PLATFORM = """
class HpuPlatform:
    def check_and_update_config(cls, config):
        cls.set_defaults()

    def get_punica_wrapper(cls): ...
"""


def test_only_ported_models_stay_registered():
    text = ported(TRANSFORM, MODELS_FILE, MODELS[MODELS_FILE])
    assert [name for name in ("Mini", "Seed", "Moe") if name in text] == ["Moe"]


def test_a_model_is_refused_unless_the_transformers_backend_has_taken_it():
    text = ported(TRANSFORM, PLATFORM_FILE, PLATFORM, others=MODELS)
    assert """(config, "0.1.2", overridden=['Mini'])""" in text
    native = LATER | {"vllm/model_executor/models/seed_oss.py": ""}
    assert "['Mini', 'Seed']" in ported(TRANSFORM, PLATFORM_FILE, PLATFORM, native, MODELS)


def test_a_ported_feature_is_loaded_so_that_it_cannot_stop_the_others():
    code = "def register_ops():\n    import vllm_gaudi.ops.hpu_fp8\n"
    text = ported(TRANSFORM, PATH, code, others=MODELS)
    assert '.load("FP8 and W8A8 checkpoints", "vllm_gaudi.ops.hpu_fp8")' in text
