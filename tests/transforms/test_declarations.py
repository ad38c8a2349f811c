"""What every transform owes: a name, a probe, a test file and an example that is true."""

from pathlib import Path

import pytest

from forge import Status, discover
from forge_transforms.hpu import TARGET
from forge_transforms.hpu.verify import probes
from tests.support import porting
from tests.support.trees import edited, tidy

PORTS = discover("forge_transforms.hpu.plugin_ports")
FIXES = [transform for transform in TARGET.transforms if transform not in PORTS]
each_transform = pytest.mark.parametrize("transform", TARGET.transforms, ids=lambda t: t.id)


@each_transform
def test_module_probe_and_tests_are_named_like_the_id(transform):
    name = transform.id.replace("-", "_")
    assert transform.rewrite.__module__.rpartition(".")[2] == name
    assert Path(probes.__file__).with_name(f"{name}.py").exists()
    assert Path(__file__).with_name(f"test_{name}.py").exists()
    assert set(transform.requires) <= {other.id for other in TARGET.transforms}


@pytest.mark.parametrize("transform", PORTS, ids=lambda t: t.id)
def test_a_port_does_what_its_example_shows(transform, all_code_is_known):
    example, models = transform.example, {"vllm_gaudi/models/__init__.py": ""}
    text = porting.ported(transform, example.path, example.before, others=models)
    assert text.strip() == tidy(example.after).strip()


@pytest.mark.parametrize("transform", PORTS, ids=lambda t: t.id)
def test_a_port_is_not_needed_where_the_plugin_fits(transform):
    files = {transform.example.path: transform.example.before}
    assert porting.port(transform, files, porting.EARLIER)[0].status is Status.NOT_NEEDED


@pytest.mark.parametrize("transform", FIXES, ids=lambda t: t.id)
def test_the_example_is_what_the_transform_does(transform, all_code_is_known):
    example = transform.example
    files = {"vllm_gaudi/__init__.py": "", example.path: example.before}
    vllm = {"vllm/lora/utils.py": "_all_lora_classes = ()"}
    assert edited(transform, files, example.path, vllm).strip() == tidy(example.after).strip()
