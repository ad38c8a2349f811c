"""Refuse by name what Intel's model runner would answer wrongly, or die of."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from ....runtime.plugin.configs import Config
from ....runtime.plugin.requests import SamplingParams
from ....runtime.refusing import refusal
from ...drafts.runtime import head
from ...offloading.runtime import connectors
from ...quantization.runtime import settings

Prompt = Mapping[str, Any]  # its keys differ by its type

_NO_ALIBI = (
    "ALiBi attention is not supported on Gaudi: with any settings, the plugin leaves the position "
    "bias out. Use a model with rotary or learned positions."
)


def check_config(config: Config) -> None:
    if config.model_config is not None:
        _drop_needless_window(config)
        settings.check(config.model_config.model_arch_config.quantization_config or {})
        if reasons := [
            *_against_model(config),
            *_against_settings(config),
            *_against_drafts(config),
            *connectors.against(config),
        ]:
            raise ValueError(" ".join(reasons))


def check_attention(alibi_slopes: object) -> None:
    """For the models whose config does not show their ALiBi."""
    if alibi_slopes is not None:
        raise ValueError(_NO_ALIBI)


def check_request(prompt: Prompt, params: SamplingParams, refused_fields: Sequence[str]) -> None:
    for parameter, reason in _against_request(prompt, params, refused_fields):
        raise refusal(reason, parameter)


def _drop_needless_window(config: Config) -> None:
    """A window that holds the whole context hides nothing, and only costs masks."""
    model = config.model_config
    if (config.cache_config.sliding_window or 0) >= model.max_model_len > 0:
        config.cache_config.sliding_window = model.hf_text_config.sliding_window = None


def _against_model(config: Config) -> Iterator[str]:
    model = config.model_config
    if model.is_encoder_decoder:
        yield (
            "Encoder-decoder models are not supported on Gaudi: the plugin has no cache for "
            "cross-attention. Use a decoder-only model."
        )
    if model.uses_alibi:
        yield _NO_ALIBI
    if model.runner_type == "generate" and model.get_sliding_window() and _merges_prompts():
        yield (
            "A sliding window is not supported on Gaudi with merged prefill: the prompts would see "
            "each other. Unset VLLM_MERGED_PREFILL."
        )
    if model.runner_type == "pooling" and (model.is_hybrid or model.is_attention_free):
        yield "Pooling with Mamba layers is not supported on Gaudi. Use an attention-only model."
    if model.is_hybrid or model.is_attention_free:
        yield from _against_states(config)


def _against_states(config: Config) -> Iterator[str]:
    cache, method = config.cache_config, getattr(config.speculative_config, "method", None)
    takes_ngrams = find_spec("vllm._forge.plugin.hybrid.revoking")  # if its transform was applied
    for flag, is_set in {
        f"Drafting by {method}": method and not (method == "ngram" and takes_ngrams),
        "--use-replayssm": getattr(cache, "use_replayssm", False),
        "--prefix-match-unit": getattr(cache, "prefix_match_unit", None),
        "--mamba-ssm-cache-dtype of 8 bits": cache.mamba_ssm_cache_dtype in ("fp8", "int8"),
    }.items():
        if is_set:
            yield f"{flag} is not supported on Gaudi for a model with states. Start without it."


def _against_drafts(config: Config) -> Iterator[str]:
    drafts = config.speculative_config
    if not drafts or drafts.method == "ngram":
        return
    if not head.is_wanted(drafts):
        yield f"Drafts by {drafts.method} are not supported on Gaudi. Use ngram, EAGLE or MTP."
    elif drafts.method == "mtp" and (kind := head.kind(drafts)) not in head.OWN_HEADS:
        yield f"This kind of MTP head is not supported on Gaudi: {kind}. Draft with ngram."
    elif getattr(drafts, "parallel_drafting", False):
        yield "parallel_drafting is not supported on Gaudi. Start without it."
    elif config.model_config.is_moe and config.parallel_config.data_parallel_size > 1:
        yield f"{drafts.method} is not supported on Gaudi with data parallelism over experts."


def _merges_prompts() -> bool:
    from vllm_gaudi.extension.runtime import get_config

    return bool(get_config().merged_prefill)


def _against_settings(config: Config) -> Iterator[str]:
    model, parallel = config.model_config, config.parallel_config
    for flag, size in {
        "--pipeline-parallel-size": parallel.pipeline_parallel_size,
        "--decode-context-parallel-size": parallel.decode_context_parallel_size,
        "--prefill-context-parallel-size": parallel.prefill_context_parallel_size,
    }.items():
        if size > 1:
            yield f"{flag} above 1 is not supported on Gaudi. Use --tensor-parallel-size."
    if model.runner_type == "pooling" and model.is_moe and parallel.data_parallel_size > 1:
        yield (
            "Data parallelism is not supported on Gaudi for a pooling model with experts: an idle "
            "replica cannot run an empty batch. Start a server for each replica."
        )
    # Later releases keep this setting in a config of its own.
    outputs: Any = getattr(config, "aux_output_config", model)
    if outputs.enable_return_routed_experts:
        yield (
            "--enable-return-routed-experts is not supported on Gaudi: the plugin records no "
            "routing. Start without it."
        )
    if getattr(config.lora_config, "enable_tower_connector_lora", False):
        yield "--enable-tower-connector-lora is not supported on Gaudi. Start without it."
    if getattr(model.multimodal_config, "video_pruning_rate", None):
        yield "--video-pruning-rate is not supported on Gaudi. Start without it."
    if getattr(config, "watermark_config", None):
        yield "Watermarking is not supported on Gaudi. Start without a watermark config."
    if model.runner_type == "pooling" and config.lora_config:
        yield (
            "LoRA for pooling models is not supported on Gaudi. Merge the adapter into the model, "
            "and start without --enable-lora."
        )


def _against_request(
    prompt: Prompt, params: SamplingParams, refused_fields: Sequence[str]
) -> Iterator[tuple[str, str]]:
    import vllm

    if prompt["type"] == "embeds":
        yield "prompt_embeds", "prompt_embeds is not supported on Gaudi. Send text or token ids."
    if not isinstance(params, vllm.SamplingParams):
        yield from _against_pooling(prompt, params)
        return
    defaults = vllm.SamplingParams()
    for name in refused_fields:
        value, default = getattr(params, name), getattr(defaults, name)
        if value is not default and (default is None or value != default):
            yield name, f"{name} is not supported on Gaudi. Leave it at its default, {default!r}."


def _against_pooling(prompt: Prompt, params: object) -> Iterator[tuple[str, str]]:
    if prompt["type"] == "multimodal" and any(prompt["mm_placeholders"].values()):
        yield "prompt", "Pooling of images, audio or video is not supported on Gaudi. Send text."
    if getattr(params, "late_interaction_params", None):
        reason = (
            "Late interaction in the worker is not supported on Gaudi. Start the server with "
            "--no-enable-flash-late-interaction."
        )
        yield "late_interaction_params", reason
