import pytest

from forge import Status
from forge_transforms.hpu.features.lora.plugin_lora import LAYERS, TRANSFORM
from tests.support.trees import apply

BEFORE = TRANSFORM.example.before


@pytest.mark.parametrize(
    ("wrappers", "status"), [("{A}", Status.NOT_NEEDED), ("(A,)", Status.APPLIED)]
)
def test_it_depends_on_vllms_container(wrappers, status):
    vllm = {"vllm/lora/utils.py": f"_all_lora_classes: Wrappers = {wrappers}"}
    assert apply(TRANSFORM, {LAYERS: BEFORE}, main_files=vllm)[0].status is status


@pytest.mark.parametrize("method", ["discard", "add"])
def test_drift(method):
    vllm = {"vllm/lora/utils.py": "_all_lora_classes = ()"}
    outcome, _ = apply(TRANSFORM, {LAYERS: BEFORE.replace(method, "update")}, main_files=vllm)
    assert "pairs of discard and add" in outcome.drift[0].expected
