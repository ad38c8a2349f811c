"""Each setting of a quantization config is honoured, harmless, or refused when it is set."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn

Settings = Mapping[str, Any]  # as in a config.json

_HONOURED = {
    "awq": "bits w_bit group_size q_group_size modules_to_not_convert lm_head",
    "gptq": "bits group_size desc_act sym dynamic lm_head meta modules_in_block_to_quantize",
    "fp8": "activation_scheme weight_block_size ignored_layers modules_to_not_convert",
    "compressed-tensors": "config_groups format ignore kv_cache_scheme fp8_dtype_flavor",
    "group": "targets format weights input_activations",
    "numbers": "num_bits type strategy group_size block_structure symmetric dynamic actorder",
}
_ONLY: dict[str, Mapping[str, tuple[object, ...]]] = {
    "awq": {"version": ("gemm",), "format": ("gemm",), "zero_point": (True,)},
    "gptq": dict.fromkeys(("checkpoint_format", "format"), ("gptq", "gptq_v2"))
    | {"pack_dtype": ("int32",)},
    "fp8": {
        **dict.fromkeys(("fmt", "store_dtype", "expert_dtype"), ("e4m3", "float8_e4m3fn", "fp8")),
        "scale_fmt": ("float", "ue8m0"),  # powers of two are scales like any other
    },
    "compressed-tensors": {"quantization_status": ("compressed", "frozen")},
}
# How the numbers were found, and which kernel another library would take. Neither changes them.
_HARMLESS = """
    quant_method total_num_heads total_num_kv_heads version provider producer
    autoround_version global_compression_ratio
    batch_size block_name_to_quantize cache_block_outputs damp_auto_increment damp_percent dataset
    model_file_base_name model_name_or_path model_seqlen module_name_preceding_first_block
    pad_token_id static_groups tokenizer true_sequential act_group_aware
    amp data_type enable_minmax_tuning enable_norm_bias_tuning enable_quanted_input iters lr
    gradient_accumulate_steps low_gpu_mem_usage minmax_lr nsamples scale_dtype seqlen
    observer observer_kwargs zp_dtype
    backend do_fuse exllama_config fuse_max_seq_len max_input_length modules_to_fuse
    disable_exllama use_cuda_fp16 use_exllama
"""


def check(settings: Settings) -> None:
    """Other methods are vLLM's or the plugin's to refuse."""
    if (method := str(settings.get("quant_method")).lower()) in _ONLY:
        for key, value in (*_unknown(method, settings), *_of_groups(settings)):
            refuse(method, key, value)


def refuse(method: str, key: str, value: object) -> NoReturn:
    raise ValueError(
        f"This checkpoint is not supported on Gaudi: its {method} config has `{key}`: {value!r}."
    )


def _unknown(kind: str, settings: Settings) -> Iterator[tuple[str, object]]:
    known, only = f"{_HONOURED[kind]} {_HARMLESS}".split(), _ONLY.get(kind, {})
    for key, value in settings.items():
        if key in only:
            if value is not None and str(value).lower() not in map(str.lower, map(str, only[key])):
                yield key, value
        elif value and key not in known and not _is_dense(key, value):
            yield key, value


def _is_dense(key: str, value: Settings) -> bool:
    """The zeros of such a sparse model are stored like any other weight."""
    return key == "sparsity_config" and value.get("format") == "dense"


def _of_groups(settings: Settings) -> Iterator[tuple[str, object]]:
    for group in (settings.get("config_groups") or {}).values():
        yield from _unknown("group", group)
        weights, inputs = group.get("weights") or {}, group.get("input_activations") or {}
        yield from (*_unknown("numbers", weights), *_unknown("numbers", inputs))
        is_packed = (group.get("format") or settings.get("format")) == "pack-quantized"
        if not (is_packed or weights.get("symmetric", True)):
            yield "symmetric", False
