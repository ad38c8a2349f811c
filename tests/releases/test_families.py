"""Twins of today's text models over Intel's real plugin, simulated, and judged by transformers.

The probes serve one model for each kind of layer, so most of these wait for `--every-release`.
"""

import json
from functools import partial

import pytest

from forge_transforms.hpu.rules.releases import DEFAULT, NEWEST, PORTED
from forge_transforms.hpu.verify.serving.engines import VARIABLES
from tests.support.environments import with_transformers
from tests.support.families import FAMILIES, config, saved
from tests.support.traffic import pair
from tests.support.twins import assert_right, judged
from tests.support.verifying import simulate_script, verify

CACHING = "--enable-prefix-caching"
EVENTS = "mixed batches, chunked prompts, cache hits, preemption"
CONTIGUOUS = {"VLLM_CONTIGUOUS_PA": "true", "VLLM_DEFRAG_THRESHOLD": "1"}
UNSTRETCHED = {"num_experts_per_tok": 2, "n_group": 1, "topk_group": 1}
KINDS_OF_LAYER = "qwen3.5", "granite4", "deepseek-v3", "gpt-oss-mxfp4", "llama4", "gemma4-shared"

on_both = pytest.mark.parametrize("version", [DEFAULT, NEWEST])
each_family = pytest.mark.parametrize("family", FAMILIES)
each_kind = pytest.mark.parametrize("family", KINDS_OF_LAYER)


def text_only(env, settings, *options, **variables):
    """`test_features.py` shows them images."""
    return judged(env, settings, "--language-model-only", *options, **variables)


@pytest.mark.every_release
@each_family
@on_both
def test_by_default(version, family):
    assert_right(text_only(pair("forged", version), FAMILIES[family], CACHING), EVENTS)


@pytest.mark.every_release
@each_family
@on_both
def test_with_contiguous_paged_attention(version, family):
    assert_right(text_only(pair("forged", version), FAMILIES[family], **CONTIGUOUS))


@pytest.mark.every_release
@pytest.mark.parametrize("option", ["--no-enforce-eager", "--tensor-parallel-size=2"])
@each_kind
@on_both
def test_compiled_and_on_two_cards(version, family, option):
    assert_right(text_only(pair("forged", version), FAMILIES[family], CACHING, option), EVENTS)


@pytest.mark.every_release
@each_kind
@pytest.mark.parametrize("version", PORTED[:-1])
def test_on_the_releases_in_between(version, family):
    assert_right(text_only(pair("forged", version), FAMILIES[family], CACHING), EVENTS)


@pytest.mark.every_release
@each_family
@pytest.mark.parametrize("resolution", ["lowest-direct", "highest"])
@on_both
def test_with_each_end_of_the_allowed_transformers(version, resolution, family):
    env = pair("forged", version, partial(with_transformers, resolution))
    check = text_only(env, FAMILIES[family])
    if (version, resolution, family) == (DEFAULT, "lowest-direct", "deepseek-v2"):
        assert check["result"] == "cannot-judge"  # transformers 5.5 itself gets it wrong
        check = judged(env, config("deepseek_v2", "DeepseekV2ForCausalLM", **UNSTRETCHED))
    assert_right(check)


@pytest.mark.every_release
@on_both
def test_mistrals_own_format(version, tmp_path):
    env = pair("forged", version)
    assert_right(simulate_script(env, "tiny_mistral_format.py", tmp_path, **VARIABLES), EVENTS)


@pytest.mark.every_release
@on_both
def test_mistrals_own_format_with_contiguous_paged_attention(version, tmp_path):
    env, variables = pair("forged", version), VARIABLES | CONTIGUOUS
    assert_right(simulate_script(env, "tiny_mistral_format.py", tmp_path, **variables))


def test_chunks_and_a_window_that_end_within_blocks():
    assert_right(text_only(pair("forged"), FAMILIES["gemma4"], "--max-num-batched-tokens=200"))


def test_a_window_without_the_fused_attention():
    check = judged(pair("forged"), FAMILIES["gemma3-text"], VLLM_PROMPT_USE_FUSEDSDPA="false")
    assert_right(check)


@pytest.mark.parametrize(("family", "fault"), [("gpt-oss", "shape"), ("llama4", "logprob is off")])
def test_the_stock_pair_is_wrong(family, fault):
    check = text_only(pair("stock"), FAMILIES[family])
    assert (check["result"], fault in check["detail"]) == ("wrong", True), check["detail"]


@pytest.mark.parametrize(
    ("settings", "options", "result", "reason"),
    [
        (config("jamba", "JambaForCausalLM"), [], "refused", "MambaMixer"),
        (config("unheard_of", "Unheard"), [], "cannot-judge", "unheard_of"),
        (FAMILIES["hunyuan"], ["--no-such-option"], "cannot-judge", "--no-such-option"),
        (FAMILIES["hunyuan"], ["--pipeline-parallel-size=2"], "refused", "parallel"),
    ],
)
def test_the_reason_is_given(settings, options, result, reason):
    check = judged(pair("forged"), settings, *options)
    assert (check["result"], reason in check["detail"]) == (result, True), check["detail"]


def test_a_models_own_code_runs_only_when_asked_for(tmp_path):
    mark = tmp_path / "ran"
    (tmp_path / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\n")
    saved(config("own", "Own", auto_map={"AutoConfig": "own.Config"}), tmp_path)
    status, _, checks = verify(pair("forged"), "--like", tmp_path)
    assert (status, checks["like"]["result"], mark.exists()) == (1, "cannot-judge", False)
    modules = {"HF_MODULES_CACHE": str(tmp_path / "modules")}
    verify(pair("forged"), "--like", tmp_path, "--", "--trust-remote-code", **modules)
    assert mark.exists()


def test_the_command_on_a_config_as_windows_saves_it(tmp_path):
    text = json.dumps(FAMILIES["ministral3"], indent=2)
    (tmp_path / "config.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    status, _, checks = verify(pair("forged"), "--like", tmp_path, "--", "--max-num-seqs", "3")
    assert_right(checks["like"], EVENTS)
    assert status == 0
