"""LoRA, pooling, hybrids and refusals on Intel's real plugin, simulated, against transformers.

With FORGE_TEST_STOCK set they run over the unmodified plugin, where all but the reranker's fail.
"""

import json
import os

import pytest

from tests.support.environments import environment, stock_plugin
from tests.support.releases import forged
from tests.support.verifying import simulate_script

# Of a logprob, and of a unit vector. Rounding to bfloat16 stays well below them.
TOKEN_TOLERANCE, VECTOR_TOLERANCE = 0.15, 0.06
MERGED, BATCHED = {"VLLM_MERGED_PREFILL": "true"}, {"VLLM_PROMPT_BS_BUCKET_MAX": "4"}
GRANITE = {
    "layer_types": ["mamba", "attention"],
    "num_local_experts": 0,
    "shared_intermediate_size": 128,
    "mamba_n_heads": 4,
    "mamba_d_head": 64,
    "mamba_d_state": 16,
    "mamba_chunk_size": 128,
    "position_embedding_type": "nope",
}
CHUNKED, CONTIGUOUS = {"max_num_batched_tokens": 128}, {"VLLM_CONTIGUOUS_PA": "true"}
GEMMA = {"sliding_window": 40, "layer_types": ["sliding_attention", "full_attention"]}
MODERNBERT = {"local_attention": 32, "cls_token_id": 1, "sep_token_id": 2}
DRAFTS = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_max": 1}


@pytest.fixture
def run(tmp_path):
    if os.environ.get("FORGE_TEST_STOCK"):
        env = environment(forged("0.26.0"), stock_plugin())
    else:
        vllm = forged("0.26.0", "--plugin", stock_plugin())
        env = environment(vllm, next(vllm.parent.glob("vllm_gaudi-*.whl")))

    def script(name, *arguments, **variables):
        arguments = [it if isinstance(it, str) else json.dumps(it) for it in arguments]
        variables = {"VLLM_ENABLE_V1_MULTIPROCESSING": "0", **variables}
        return simulate_script(env, name, tmp_path, *arguments, **variables)

    return script


def test_each_refusal_names_its_feature(run):
    told = run("tiny_refusals.py", **MERGED)
    accepted = {case for case, message in told.items() if message is None}
    assert accepted == {"plain", "within the window", "ordinary"}
    assert {case: it for case, it in told.items() if it and case not in it} == {}


def test_the_server_loads_adapters_and_refuses_beside_a_stream(run):
    result = run("tiny_server.py", VLLM_ENABLE_V1_MULTIPROCESSING="1")
    assert max(result["errors"].values()) < TOKEN_TOLERANCE, result["errors"]
    assert (result["end"], result["complete"], result["healthy"]) == ("[DONE]", True, True)
    assert [case for case, is_loaded in result["loads"].items() if is_loaded] == ["good"]
    for case, (status, text) in result["refusals"].items():
        assert case.partition(",")[0] in text
        if case.endswith("streamed"):  # vLLM has sent the status before it checks the request
            assert status == 200
            status = json.loads(text.splitlines()[0].removeprefix("data: "))["error"]["code"]
        assert status == 400


@pytest.mark.parametrize(
    ("settings", "variables"),
    [
        pytest.param({"max_num_batched_tokens": 256}, MERGED, id="merged"),
        pytest.param(
            {"max_num_batched_tokens": 512, "async_scheduling": False}, BATCHED, id="sync"
        ),
        pytest.param({"speculative_config": DRAFTS}, {}, id="drafts"),
    ],
)
def test_adapters_share_a_batch_with_the_base_model(run, settings, variables):
    errors = run("tiny_lora.py", settings, **variables)
    assert max(errors) < TOKEN_TOLERANCE, errors


@pytest.mark.parametrize(
    ("kind", "shape", "settings", "variables"),
    [
        pytest.param("granitemoehybrid", GRANITE, {}, BATCHED, id="hybrid"),
        pytest.param("llama", {}, {"max_num_batched_tokens": 128}, MERGED, id="merged chunks"),
        pytest.param("mistral", {"sliding_window": 40}, CHUNKED, {}, id="window"),
        pytest.param("gemma3_text", GEMMA, CHUNKED, CONTIGUOUS, id="window in some layers"),
    ],
)
def test_prompts_that_arrive_together(run, kind, shape, settings, variables):
    errors = run("tiny_generation.py", kind, shape, settings, **variables)
    assert max(errors) < TOKEN_TOLERANCE, errors


@pytest.mark.parametrize(
    ("kind", "shape", "settings"),
    [
        pytest.param("qwen2", {}, {"max_num_batched_tokens": 128}, id="decoder"),
        pytest.param(
            *("mistral", {"sliding_window": 100}),
            {"max_num_batched_tokens": 256, "enforce_eager": False},
            id="compiled decoder with a window",
        ),
        pytest.param("modernbert", MODERNBERT, {}, id="encoder with a window"),
    ],
)
def test_embeddings(run, kind, shape, settings):
    errors = run("tiny_pooling.py", kind, shape, settings)
    assert max(errors.values()) < VECTOR_TOLERANCE, errors


def test_a_reranker_still_tells_its_two_texts_apart(run):
    errors = run("tiny_reranker.py")
    assert max(errors) < VECTOR_TOLERANCE, errors


def test_warm_up_stops_near_the_cache_and_a_larger_batch_still_runs(run):
    result = run("tiny_buckets.py")
    assert result["cache"] <= result["warmed up"] <= 3 * result["cache"] < result["used"]
    assert max(result["errors"]) < TOKEN_TOLERANCE, result


def test_a_prompt_that_is_streamed_in_parts(run):
    errors = run("tiny_streamed_input.py")
    assert max(errors) < TOKEN_TOLERANCE, errors
