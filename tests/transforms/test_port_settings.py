from forge_transforms.hpu.porting.port_settings import TRANSFORM
from forge_transforms.hpu.recipes import PLATFORM, RUNNER, WORKER
from tests.support.porting import LATER
from tests.support.toy_plugin import forged


def test_a_branch_on_a_setting_that_is_gone_goes():
    assert "mamba" not in forged(TRANSFORM, PLATFORM)


def test_a_message_that_names_the_setting_keeps_its_words():
    log = 'log(f"gpu_memory_utilization={it.gpu_memory_utilization}")\n'
    text = forged(TRANSFORM, WORKER, files={WORKER.path: log})
    assert text == log.replace("it.", "it.resolved_")


def test_the_registry_is_not_asked_outside_the_runner_either():
    vllm = LATER | {"vllm/multimodal/registry.py": "class MultiModalRegistry: ...\n"}
    adapter = {RUNNER.path: "def wrap(it): return REGISTRY.supports_multimodal_inputs(it)\n"}
    assert "it.supports_multimodal_inputs\n" in forged(TRANSFORM, vllm=vllm, files=adapter)
