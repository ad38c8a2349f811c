"""What the simulator offers Intel's real plugin: two cards, experts, seeds and compiling."""

import json

import pytest

from tests.support.environments import environment, stock_plugin
from tests.support.releases import forged
from tests.support.verifying import simulate_script

# The engine computes in bfloat16, so of two logits that are this close it may take either.
ROUNDING = 0.05
EAGER = {"enforce_eager": True}
WARMED_UP = {"VLLM_SKIP_WARMUP": "false", "VLLM_FULL_WARMUP": "true"}


@pytest.fixture
def generate(tmp_path):
    vllm = forged("0.26.0", "--plugin", str(stock_plugin()))
    env = environment(vllm, *vllm.parent.glob("vllm_gaudi-*.whl"))

    def run(model_type, settings, **variables):
        arguments = "tiny_model.py", model_type, tmp_path, json.dumps(settings)
        return simulate_script(env, *arguments, VLLM_ENABLE_V1_MULTIPROCESSING="0", **variables)

    return run


def assert_greedy_is_right(result):
    assert [len(answer) for answer in result["shortfalls"]] == [8, 8]
    assert max(map(max, result["shortfalls"])) < ROUNDING, result


def test_experts_and_seeds_on_two_cards(generate):
    result = generate("mixtral", EAGER | {"tensor_parallel_size": 2})
    assert_greedy_is_right(result)
    first, again, other = result["seeded"]
    assert first == again != other


def test_experts_compiled_and_fully_warmed_up(generate):
    assert_greedy_is_right(generate("qwen3_moe", {}, **WARMED_UP))
