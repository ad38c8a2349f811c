from forge_transforms.hpu.plugin_ports.port_kv_cache import TRANSFORM
from tests.support.porting import assert_example_drifts, ported

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before


def test_a_runner_that_keeps_no_copy_of_its_own_is_drift():
    assert_example_drifts(TRANSFORM, "deepcopy(config)", "config", "deepcopy")


def test_a_class_that_is_gone_keeps_its_name_in_the_plugin():
    code = "from vllm.v1.kv_cache_interface import FullAttentionSpec\n"
    assert "import AttentionSpec as FullAttentionSpec" in ported(TRANSFORM, PATH, code)
