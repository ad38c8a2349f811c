"""Images, drafters, quantization, offloading and reloading over Intel's real plugin, simulated.

`verify --serving` has a row for each, so most of these wait for `--every-release`.
"""

import json
from functools import partial

import pytest

from forge_transforms.hpu.features.drafts.traffic import NGRAM
from forge_transforms.hpu.features.offloading.traffic import ENGINES
from forge_transforms.hpu.rules.releases import DEFAULT, NEWEST, PORTED
from forge_transforms.hpu.verify.serving.engines import VARIABLES
from tests.support.environments import with_packages
from tests.support.families import FAMILIES, QUANTIZATIONS, SMALL, VISION, config, saved
from tests.support.model import real_vision_model
from tests.support.traffic import pair
from tests.support.twins import assert_right, judged
from tests.support.verifying import simulate_script

MODELS = FAMILIES | SMALL | VISION
CACHING, DRAFTS = "--enable-prefix-caching", f"--speculative-config={json.dumps(NGRAM)}"
OFFLOADING = ENGINES["offloading"].settings["kv_transfer_config"]
AMONG_OTHERS = OFFLOADING | {
    "kv_connector": "MultiConnector",
    "kv_connector_extra_config": {"connectors": [OFFLOADING]},
}

on_both = pytest.mark.parametrize("version", [DEFAULT, NEWEST])
slow = pytest.mark.every_release


def run(version, script, *arguments):
    return simulate_script(pair("forged", version), script, *arguments, **VARIABLES)


@slow
@pytest.mark.parametrize("options", [[], ["--enable-lora", DRAFTS]], ids=["plain", "LoRA, drafts"])
@pytest.mark.parametrize("family", VISION)
@on_both
def test_images(version, family, options):
    check = judged(pair("forged", version), VISION[family], CACHING, *options)
    events = f"cache hits, preemption{', drafts' * bool(options)}, images"
    assert_right(check, events + ", video" * family.startswith("qwen"))


@slow
@pytest.mark.parametrize(
    ("family", "options", "variables"),
    [
        ("qwen3-vl", ["--tensor-parallel-size=2"], {}),
        ("qwen3-vl", ["--no-enforce-eager"], {}),
        ("qwen3-vl", [], {"VLLM_CONTIGUOUS_PA": "true"}),
        ("qwen3-vl", [], {"VLLM_MERGED_PREFILL": "true"}),
        ("qwen3-vl", [], {"VLLM_PROMPT_USE_FUSEDSDPA": "false"}),
        ("gemma3", [], {"VLLM_PROMPT_USE_FUSEDSDPA": "false"}),
        ("gemma3", ["--max-num-batched-tokens=640"], {"VLLM_PROMPT_BS_BUCKET_MAX": "4"}),
    ],
    ids=str,
)
@on_both
def test_images_in_other_modes(version, family, options, variables):
    assert_right(judged(pair("forged", version), VISION[family], *options, **variables), "images")


def test_a_tower_that_is_switched_off_leaves_no_weight_unbuilt():
    model = config("llava_next", "LlavaNextForConditionalGeneration")
    assert_right(judged(pair("forged"), model, "--language-model-only"))


@slow
@pytest.mark.parametrize("version", PORTED[:-1])
def test_qwens_video_and_a_hybrids_drafts_on_the_releases_in_between(version):
    assert_right(judged(pair("forged", version), VISION["qwen2.5-vl"]), "video")
    assert_right(judged(pair("forged", version), MODELS["qwen3.5-text"], DRAFTS), "drafts")


@slow
@on_both
def test_a_real_model_describes_a_picture_beside_bad_ones(version):
    told = simulate_script(pair("forged", version), "real_vision_server.py", real_vision_model())
    for colour in ("red", "blue"):
        status, answer = told.pop(colour)
        assert (status, colour in answer.lower(), "circ" in answer.lower()) == (200, True, True), (
            answer
        )
    assert told.pop("healthy")
    statuses = dict.fromkeys(("no image", "cut short", "too many"), 400)
    statuses["too large"] = 500 if version == DEFAULT else 400  # as on any device
    assert {case: status for case, (status, _) in told.items()} == statuses


@pytest.mark.parametrize("count", [pytest.param(1, marks=slow), pytest.param(2, marks=slow), 3])
@on_both
def test_eagles_drafts_are_those_of_a_reference(version, count, tmp_path):
    told = run(version, "tiny_eagle.py", tmp_path, count)
    assert (told["wrong"], told["drafts"] > 100) == (0, True), told


@slow
@pytest.mark.parametrize("family", ["deepseek-v3", "glm4-moe"])
@pytest.mark.parametrize("version", [DEFAULT, *PORTED])
def test_a_models_own_mtp_head(version, family, tmp_path):
    model = saved(MODELS[family], tmp_path)
    (tmp_path / "twin").mkdir()
    assert_right(run(version, "tiny_mtp.py", tmp_path / "twin", model), "drafts")


@slow
@pytest.mark.parametrize("caching", [CACHING, "--no-enable-prefix-caching"])
@pytest.mark.parametrize("family", ["qwen3-next", "granite4"])
@on_both
def test_drafts_with_states(version, family, caching):
    assert_right(judged(pair("forged", version), MODELS[family], DRAFTS, caching), "drafts")


@slow
@pytest.mark.parametrize(
    ("family", "scheme", "options"),
    [
        *(("llama", it, []) for it in QUANTIZATIONS),
        *((it, "awq", []) for it in ("qwen3-moe", "deepseek-v3", "qwen3.5-text", "qwen3-vl")),
        ("qwen3-moe", "gptq-8", []),
        ("qwen3-moe", "w4a16-zeros", ["--tensor-parallel-size=2", "--enable-expert-parallel"]),
        ("qwen3-moe", "awq", ["--tensor-parallel-size=2"]),
        ("llama", "gptq-v2", ["--tensor-parallel-size=2"]),
        ("llama", "gptq-act-order", ["--tensor-parallel-size=2"]),
        ("llama", "gptq-act-order", ["--no-enforce-eager"]),
        ("qwen3-moe", "gptq-v2", ["--load-format=dummy"]),
        *(("qwen3-moe", it, ["--enable-sleep-mode"]) for it in ("awq", "fp8-blocks")),
        ("llama", "gptq-act-order", ["--enable-lora", "--dtype=float16"]),
    ],
    ids=str,
)
@on_both
def test_quantized(version, family, scheme, options):
    model = MODELS[family] | {"quantization_config": QUANTIZATIONS[scheme]}
    assert_right(judged(pair("forged", version), model, *options))


@slow
@pytest.mark.parametrize(
    "option", ["--kv-cache-dtype=fp8", "--enable-sleep-mode", "--load-format=dummy"]
)
@pytest.mark.parametrize(
    "family",
    ["deepseek-v3", "gemma4-text", "gpt-oss-mxfp4", "granite4", "llama4-text", "qwen3.5-text"],
)
@on_both
def test_an_fp8_cache_sleep_and_reloading_with_each_kind_of_layer(version, family, option):
    assert_right(judged(pair("forged", version), MODELS[family], option))


@slow
@pytest.mark.parametrize("family", ["deepseek-v3", "gpt-oss", "qwen3-moe", "qwen3-next"])
@on_both
def test_lora_beside_experts(version, family):
    assert_right(judged(pair("forged", version), MODELS[family], "--enable-lora"))


@slow
@pytest.mark.parametrize(
    ("engine", "settings"),
    [
        ("offloading", {"kv_transfer_config": AMONG_OTHERS}),
        ("offloading", {"async_scheduling": False}),
        ("offloading", {"tensor_parallel_size": 2}),
        ("offloading", {"speculative_config": NGRAM}),
        ("reloaded", {"tensor_parallel_size": 2}),
        ("reloaded", {"enforce_eager": False}),
        ("eagle3", {"tensor_parallel_size": 2}),
        ("eagle3", {"enforce_eager": False}),
        ("eagle3", {"dtype": "float16"}),
        ("lora", {"dtype": "float32"}),
        ("lora", {"lora_dtype": "float16"}),
    ],
    ids=lambda it: it if isinstance(it, str) else next(iter(it)),
)
@on_both
def test_with_other_settings(version, engine, settings):
    checks = run(version, "tiny_feature.py", engine, json.dumps(settings))
    assert {it["result"] for it in checks} == {"right"}, checks


@pytest.mark.parametrize(
    ("family", "scheme", "option", "named"),
    [
        ("llama", "fp8-blocks", "--load-format=dummy", "Reloading is not supported"),
        ("granite4", None, "--kv-offloading-size=1", "Offloading is not supported"),
    ],
)
def test_refusals(family, scheme, option, named):
    model = MODELS[family] | ({"quantization_config": QUANTIZATIONS[scheme]} if scheme else {})
    check = judged(pair("forged", NEWEST), model, option)
    assert (check["result"], named in check["detail"]) == ("refused", True), check["detail"]


@slow
@pytest.mark.parametrize("model", [["dense"], ["experts", "--enable-expert-parallel"]], ids=str)
@on_both
def test_data_parallelism(version, model, tmp_path):
    errors = simulate_script(pair("forged", version), "tiny_replicas.py", tmp_path, *model)
    assert max(errors) < 0.3


@slow
def test_modelopts_fp8():
    stored = {"quant_method": "modelopt", "quant_algo": "FP8"}
    assert_right(judged(pair("forged"), MODELS["llama"] | {"quantization_config": stored}))


@slow
def test_the_multi_model_server(tmp_path):
    assert max(simulate_script(pair("forged"), "tiny_switching.py", tmp_path)) < 0.3


@slow
@pytest.mark.parametrize("version", [DEFAULT, "0.35.0", NEWEST])
def test_a_prompt_goes_from_one_server_to_another_by_nixl(version, tmp_path):
    env = pair("forged", version, partial(with_packages, ["nixl", "nixl-cu12"]))
    told = simulate_script(env, "tiny_nixl.py", tmp_path, afresh=True)
    assert (max(told["errors"]) < 0.3, told["received"] > 300) == (True, True), told


@slow
def test_an_encoder_with_a_window_on_the_newest_release(tmp_path):
    shape = json.dumps({"local_attention": 32, "cls_token_id": 1, "sep_token_id": 2})
    assert max(run(NEWEST, "tiny_pooling.py", tmp_path, "modernbert", shape, "{}").values()) < 0.06
