"""Intel's real plugin, ported to later releases and simulated: what it serves."""

import json

import pytest
from packaging.version import Version

from forge_transforms.hpu.rules.releases import NEWEST
from tests.support.forks import fork
from tests.support.model import real_model
from tests.support.releases import LATER
from tests.support.traffic import pair, send
from tests.support.verifying import SCRIPTS, names, simulate_script, verify

TOLERANCE = 0.15  # of a logprob

# Every token goes to all experts, or rounding would decide which.
_EXPERTS = {"moe_intermediate_size": 64, "num_experts_per_tok": 4}
MODELS = {
    "native": ["qwen3", {}, {}],
    "the plugin's own": ["qwen3_moe", {"num_experts": 4, **_EXPERTS}, {}],
    "grouped experts": ["glm4_moe", {"n_routed_experts": 4, "head_dim": 64, **_EXPERTS}, {}],
    "handed to the backend": ["qwen2", {}, {}],
    "not in 0.26.0": ["vaultgemma", {"head_dim": 64}, {}],
}
REFUSED = {"ALiBi": ["bloom", {}, {}]}


@pytest.mark.parametrize("version", LATER)
def test_each_probe_passes_and_each_feature_is_right(version):
    status, _, checks = verify(pair("forged", version), "--serving")
    assert [checks[name] for name in names(checks, "failed", "wrong", "cannot-run")] == []
    assert names(checks, "refused") == {"serving prompt_embeds"}
    assert status == 0


@pytest.mark.parametrize("version", LATER[:-1])  # the newest's random traffic begins with this
def test_two_cards_experts_and_the_transformers_backend(version):
    engines = "two-cards", "experts", "transformers"
    status, report = send(pair("forged", version), *engines, "--count", 20)
    assert status == 0, report


@pytest.mark.parametrize("version", LATER)
def test_a_reranker(version, tmp_path):
    env = pair("forged", version)
    errors = simulate_script(env, "tiny_reranker.py", tmp_path, VLLM_ENABLE_V1_MULTIPROCESSING="0")
    assert max(errors) < 0.06


def test_an_adapter_of_the_embeddings_and_the_head(tmp_path):
    arguments = "tiny_lora.py", tmp_path, json.dumps({"enable_lora_embedding_modules": True})
    errors = simulate_script(pair("forged", NEWEST), *arguments, VLLM_ENABLE_V1_MULTIPROCESSING="0")
    assert max(errors) < TOLERANCE, errors


@pytest.mark.parametrize("version", LATER)
def test_a_real_model_gives_transformers_tokens_through_the_server(version):
    # Each token leads by 0.5 or more, so the server's bfloat16 chooses as float32 does.
    prompt = "The capital of France is Paris. The capital of Italy is"
    env, request = pair("forged", version), (real_model(), prompt, "8")
    served = simulate_script(env, "real_server.py", *request)
    reference = fork(env, SCRIPTS / "reference.py", *request)
    tokens, _ = json.loads(reference.stdout.splitlines()[-1])
    routes = {
        "/health": 200,
        "/health_generate": 200 if Version(version) >= Version("0.35") else 404,
    }
    assert served == {"routes": routes, "tokens": tokens}


def test_models_are_right_or_refused_by_name(tmp_path):
    arguments = "tiny_architectures.py", tmp_path, json.dumps(MODELS | REFUSED)
    told = simulate_script(pair("forged", NEWEST), *arguments, VLLM_ENABLE_V1_MULTIPROCESSING="0")
    assert [name for name in MODELS if isinstance(told[name], str)] == [], told
    assert max(told[name] for name in MODELS) < TOLERANCE, told
    assert [name for name in REFUSED if name not in str(told[name])] == [], told
