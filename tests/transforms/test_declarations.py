"""What every transform owes: a name, a probe, a test file and an example that is true."""

from fnmatch import fnmatch
from pathlib import Path

import pytest

from forge import Status
from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules.folders import ROOT
from forge_transforms.hpu.vllm_fixes import gemma_heads
from tests.support import porting, toy_plugin, toy_requests
from tests.support.trees import edited, tidy

RECIPES = [it for it in TARGET.transforms if it.rewrite.__module__.endswith(".recipe")]
PORTS = [it for it in TARGET.transforms if it.id.startswith("port-")]
FIXES = [it for it in TARGET.transforms if it not in PORTS]
BESIDE_THE_EXAMPLES = {
    gemma_heads.MODEL: "size = getattr(config, 'global_head_dim', 8)",
    **toy_requests.FILES,
}


def each(transforms):
    return pytest.mark.parametrize("transform", transforms, ids=lambda it: it.id)


@each(TARGET.transforms)
def test_module_probe_and_tests_are_named_like_the_id(transform):
    name = f"{transform.id.replace('-', '_')}.py"
    found = (path for path in ROOT.rglob(name) if "runtime" not in path.relative_to(ROOT).parts)
    probe, module = sorted(found, key=lambda path: path.parent.name != "probes")
    assert f'id="{transform.id}"' in module.read_text()
    home = ROOT / "verify" if module.parent.name == "vllm_fixes" else module.parent
    assert probe.parent == home / "probes"
    assert Path(__file__).with_name(f"test_{name}").exists()
    assert set(transform.requires) <= {other.id for other in TARGET.transforms}


@each([it for it in PORTS if it not in RECIPES])
def test_a_port_does_what_its_example_shows(transform, all_code_is_known):
    example, models = transform.example, {"vllm_gaudi/models/__init__.py": ""}
    text = porting.ported(transform, example.path, example.before, others=models)
    assert text.strip() == tidy(example.after).strip()


@each(PORTS)
def test_a_port_is_not_needed_where_the_plugin_fits(transform):
    assert toy_plugin.run(transform, vllm=porting.EARLIER)[0].status is Status.NOT_NEEDED


@each([it for it in FIXES if it not in RECIPES])
def test_the_example_is_what_the_transform_does(transform, all_code_is_known):
    example = transform.example
    files = {"vllm_gaudi/__init__.py": "", **BESIDE_THE_EXAMPLES, example.path: example.before}
    vllm = {"vllm/lora/utils.py": "_all_lora_classes = ()"}
    assert edited(transform, files, example.path, vllm).strip() == tidy(example.after).strip()


@each([it for it in RECIPES if it.id != "plugin-decode-step"])  # its tests have another outline
def test_a_recipe_applies_to_the_outline_and_declares_its_files(transform, all_code_is_known):
    outcome, texts = toy_plugin.run(transform)
    assert outcome.status is Status.APPLIED, outcome.drift
    assert all(any(fnmatch(path, it) for it in transform.files) for path in texts)
    assert transform.example.before != transform.example.after
