from forge_transforms.hpu.plugin_ports.port_sampler import TRANSFORM
from tests.support.porting import port

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before


def test_the_stand_ins_ship_and_need_the_transform_that_samples():
    outcome, _ = port(TRANSFORM, {PATH: BEFORE})
    assert any(module.endswith("stand_ins") for module in outcome.runtime)
    assert any(need.endswith(".forge_plugin_sampler") for need in outcome.needs)
