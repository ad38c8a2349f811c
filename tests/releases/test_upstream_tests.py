"""vLLM's own tests of the rewritten code pass on the forged tree wherever they pass on stock."""

import json
import tarfile

import pytest

from tests.support.environments import environment
from tests.support.releases import forged, sdist, wheel
from tests.support.verifying import SCRIPTS

SHARED = [
    "lora/test_layers.py::test_deepseek_fused_qkv_a_proj_lora_preserves_base_forward",
    "lora/test_layers.py::test_get_and_maybe_dequant_weights_accepts_lora_wrappers",
    "lora/test_layers.py::test_variable_slice_lora_class_selection",
    "model_executor/model_loader/test_reload.py",
    "model_executor/test_oink_integration.py",
    "v1/core/test_kv_cache_utils.py",
    "v1/core/test_prefix_caching.py",
    "v1/core/test_single_type_kv_cache_manager.py",
    "v1/kv_connector/unit/test_hf3fs_connector.py",
    "v1/kv_connector/unit/test_mooncake_store_worker.py",
]
SELECTED = {
    "0.26.0": [*SHARED, "v1/sample/test_batched_count_greater_than.py"],
    "0.36.0": [*SHARED, "model_executor/model_loader/test_reload_lifecycle.py"],
}
# Each asserts the very behaviour that a transform removes.
EXPECTED_TO_BREAK = {
    # Counts compilations, which the mark_unbacked calls keep to one.
    "0.26.0": {"v1/sample/test_batched_count_greater_than.py::test_gather_logprobs_no_recompile"},
    # Mocks torch.cuda.Event, and expects the worker to use it.
    "0.36.0": {
        "v1/kv_connector/unit/test_mooncake_store_worker.py"
        "::test_putting_consumer_queues_decode_save"
    },
}


def unpack_tests(version, folder):
    with tarfile.open(sdist(version)) as archive:
        for member in archive:
            path = member.name.partition("/")[2]
            if member.isfile() and path.startswith("tests/") and ".." not in path:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(archive.extractfile(member).read())


def passing(built, version, folder):
    ran = environment(built).simulate(
        *("python", "-m", "pytest", "-p", "upstream_plugin", "-q", "--tb=no"),
        *(f"tests/{name}" for name in SELECTED[version]),
        cwd=folder,
        PYTHONPATH=str(SCRIPTS),
        HF_HUB_OFFLINE="1",
    )
    assert ran.returncode in (0, 1), ran.stdout + ran.stderr
    found = json.loads(ran.stdout.rpartition("RESULT ")[2].splitlines()[0])
    return {name.removeprefix("tests/") for name in found}


@pytest.mark.parametrize("version", SELECTED)
def test_upstreams_tests_still_pass(version, tmp_path):
    unpack_tests(version, tmp_path)
    on_stock = passing(wheel(version), version, tmp_path)
    on_forged = passing(forged(version), version, tmp_path)
    print(f"{len(on_stock)} pass on stock, {len(on_forged)} on forged")

    files = {name.partition("::")[0] for name in SELECTED[version]}
    assert {name.partition("::")[0] for name in on_stock} == files
    assert on_stock - on_forged == EXPECTED_TO_BREAK[version]
