"""Intel's real plugin, simulated. These run only where FORGE_TEST_PLUGIN_WHEEL names its wheel."""

import pytest

from forge_transforms.hpu.verify.interpreter import Interpreter
from forge_transforms.hpu.verify.model import try_model
from tests.support.environments import VARIABLES, environment, stock_plugin
from tests.support.model import real_model
from tests.support.releases import forged
from tests.support.verifying import PLUGIN_FAULTS, names, simulate_script, verify

VERSION = "0.26.0"


@pytest.fixture
def both_forged():
    vllm = forged(VERSION, "--plugin", str(stock_plugin()))
    [companion] = vllm.parent.glob("vllm_gaudi-*.whl")
    return environment(vllm, companion)


@pytest.fixture
def plugin_unmodified():
    plugin = stock_plugin()
    return environment(forged(VERSION), plugin)


@pytest.mark.every_release
def test_the_companion_generates_when_compiled(both_forged, monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    checks = try_model(
        Interpreter(both_forged.python, simulate=True), str(real_model()), enforce_eager=False
    )
    assert [check for check in checks if not check.ok] == []
    assert "Paris" in checks[0].detail


def test_the_unmodified_plugin_still_works_but_fails_its_probes(plugin_unmodified):
    status, facts, checks = verify(plugin_unmodified, "--model", real_model())
    assert status == 1
    assert "vllm.v1.core.block_pool.BlockPool.free_blocks" in facts["plugin patches"]
    assert "Paris" in checks["model greedy"]["detail"]
    assert names(checks, "passed") >= {"model logprobs", "model shutdown"}
    assert not names(checks, "cannot-run")
    # Its patch of the HF3FS client drops the wait, and it ignores these two parameters.
    others = {"vllm_gaudi build", "cuda-streams", "model logit_bias", "model min_tokens"}
    assert names(checks, "failed") == PLUGIN_FAULTS | others


def test_with_the_plugin_switched_off_our_platform_takes_over(plugin_unmodified):
    status, facts, _ = verify(plugin_unmodified, VLLM_PLUGINS="")
    assert facts["platform"].endswith("SimulatedHpuPlatform")
    assert status == 0


def test_lora_on_chunked_layers_and_oink_during_generation(both_forged, tmp_path):
    result = simulate_script(
        both_forged,
        *("plugin_generation.py", real_model(), tmp_path),
        VLLM_ROW_PARALLEL_CHUNKS="2",
        VLLM_USE_OINK_OPS="1",
        VLLM_ENABLE_V1_MULTIPROCESSING="0",  # so that the script sees the provider's calls
    )
    wrapper, layer, chunks = result["layer"]
    assert wrapper.endswith("RowParallelLinearWithLoRA")
    assert (layer, chunks) == ("HPURowParallelLinear", 2)
    assert "Paris" in result["plain"]
    assert result["adapted"] != result["plain"]
    assert result["oink"].keys() == {"rmsnorm", "fused_add_rms_norm"}


def test_any_import_order_gives_the_fixes_and_intels_platform(both_forged):
    firsts = ["vllm_gaudi", "habana_frameworks.torch", "vllm.v1.sample.sampler"]
    results = simulate_script(both_forged, "import_order.py", *firsts, afresh=True)
    assert results == {first: ["HpuPlatform", [4] * 5] for first in firsts}
