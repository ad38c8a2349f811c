from forge_transforms.hpu.plugin_ports.port_settings import TRANSFORM
from forge_transforms.hpu.rules.porting import PLATFORM_FILE
from tests.support.porting import ported

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before
MODES = """
def update(cache):
    if cache.enable_prefix_caching and cache.mamba_cache_mode == "all":
        cache.mamba_cache_mode = "align"
    cache.block_size = 128
"""


def test_a_branch_on_a_setting_that_is_gone_goes():
    assert (
        ported(TRANSFORM, PLATFORM_FILE, MODES)
        == "def update(cache):\n    cache.block_size = 128\n"
    )


def test_a_message_that_names_the_setting_keeps_its_words():
    text = ported(TRANSFORM, PATH, 'log(f"gpu_memory_utilization={it.gpu_memory_utilization}")\n')
    assert text == 'log(f"gpu_memory_utilization={it.resolved_gpu_memory_utilization}")\n'
