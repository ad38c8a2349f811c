from forge_transforms.hpu.porting.port_settings import TRANSFORM
from forge_transforms.hpu.recipes import PLATFORM, WORKER
from tests.support.toy_plugin import forged


def test_a_branch_on_a_setting_that_is_gone_goes():
    assert "mamba" not in forged(TRANSFORM, PLATFORM)


def test_a_message_that_names_the_setting_keeps_its_words():
    log = 'log(f"gpu_memory_utilization={it.gpu_memory_utilization}")\n'
    text = forged(TRANSFORM, WORKER, files={WORKER.path: log})
    assert text == log.replace("it.", "it.resolved_")
