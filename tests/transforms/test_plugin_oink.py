from forge_transforms.hpu.features.oink.plugin_oink import LAYERS, TRANSFORM, WORKER
from tests.support.trees import assert_drifts, assert_rewrites

LAYER = {LAYERS: TRANSFORM.example.before}
BEFORE = """
    class Helper:
        def __init__(self, vllm_config): ...
    class HPUWorker:
        def __init__(self, vllm_config):
            self.config = vllm_config
"""


def test_the_worker_installs_priorities(all_code_is_known):
    after = """
        from vllm._forge import oink as forge_oink
        class Helper:
            def __init__(self, vllm_config): ...
        class HPUWorker:
            def __init__(self, vllm_config):
                forge_oink.install_priorities(vllm_config)
                self.config = vllm_config
    """
    assert_rewrites(TRANSFORM, WORKER.path, BEFORE, after, LAYER)


def test_drift():
    assert_drifts(
        TRANSFORM, {WORKER.path: BEFORE.replace("vllm_config", "c"), **LAYER}, "vllm_config"
    )
    wider = LAYER[LAYERS].replace("x, residual):", "x, residual, scale):")
    assert_drifts(TRANSFORM, {WORKER.path: BEFORE, LAYERS: wider}, "an input and a residual")
