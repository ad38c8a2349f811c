"""Configs with the switches of published models. What they leave out is transformers' default."""

import json


def config(kind, architecture, **settings):
    return {"model_type": kind, "architectures": [architecture], **settings}


def whole(kind, architecture, text, **tower):
    """A checkpoint that has a vision tower too."""
    if kind == "gemma4":
        tower["default_output_length"] = 280
    text = {name: it for name, it in text.items() if name != "architectures"}
    return config(kind, architecture, text_config=text, vision_config=tower)


def yarn(factor, trained, **settings):
    scaling = {"factor": factor, "original_max_position_embeddings": trained, **settings}
    rope = {"rope_type": "yarn", "rope_theta": 10000.0, "beta_fast": 32, "beta_slow": 1, **scaling}
    return {"rope_parameters": rope, "max_position_embeddings": int(factor * trained)}


_SECTIONS = {"mrope_section": [11, 11, 10], "mrope_interleaved": True}
_QWEN_ROPE = {"rope_type": "default", "rope_theta": 1e7, "partial_rotary_factor": 0.25, **_SECTIONS}
_QWEN = config("qwen3_5_text", "Qwen3_5ForCausalLM", rope_parameters=_QWEN_ROPE)
_QWEN_MOE = config("qwen3_5_moe_text", "Qwen3_5MoeForCausalLM", rope_parameters=_QWEN_ROPE)
_GRANITE = {
    "num_hidden_layers": 10,
    "layer_types": ["mamba"] * 3 + ["attention"] + ["mamba"] * 6,
    "num_key_value_heads": 8,
    "position_embedding_type": "nope",
    "mamba_d_head": 64,
    "attention_multiplier": 1 / 128,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.22,
    "logits_scaling": 6.0,
    "tie_word_embeddings": True,
}
_GEMMA3 = config(
    "gemma3_text", "Gemma3ForCausalLM", rope_scaling={"rope_type": "linear", "factor": 8.0}
)
_GEMMA4 = config(
    *("gemma4_text", "Gemma4ForCausalLM"),
    final_logit_softcapping=30.0,
    hidden_size_per_layer_input=0,
    attention_k_eq_v=True,
    num_global_key_value_heads=2,
)
_GEMMA4_EXPERTS = {
    "enable_moe_block": True,
    "num_experts": 128,
    "top_k_experts": 8,
    "moe_intermediate_size": 704,
}
_GEMMA4_SHARED = config(
    *("gemma4_text", "Gemma4ForCausalLM"), num_kv_shared_layers=18, use_double_wide_mlp=True
)
_LLAMA4 = config("llama4_text", "Llama4ForCausalLM")
_LLAMA4_TOWER = {"hidden_size": 1408, "vision_output_dim": 4096}
_LONGROPE = {
    "rope_type": "longrope",
    "short_factor": [1 + at / 48 for at in range(48)],
    "long_factor": [1.0 + at for at in range(48)],
}
_HUNYUAN = {
    "head_dim": 128,
    "num_key_value_heads": 8,
    "use_qk_norm": True,
    "rope_parameters": {"rope_type": "dynamic", "alpha": 1000.0, "factor": 1.0, "rope_theta": 1e4},
}
_MINISTRAL = config("ministral3", "Ministral3ForCausalLM")
_DEEPSEEK_V3 = {"scoring_func": "sigmoid", "topk_method": "noaux_tc"}

FAMILIES = {
    "qwen3-next": config("qwen3_next", "Qwen3NextForCausalLM"),
    "qwen3.5": whole("qwen3_5", "Qwen3_5ForConditionalGeneration", _QWEN),
    "qwen3.5-text": _QWEN,
    "qwen3.5-experts": whole("qwen3_5_moe", "Qwen3_5MoeForConditionalGeneration", _QWEN_MOE),
    "qwen3.5-experts-text": _QWEN_MOE,
    "granite4": config("granitemoehybrid", "GraniteMoeHybridForCausalLM", **_GRANITE),
    "deepseek-v2": config(
        *("deepseek_v2", "DeepseekV2ForCausalLM"),
        **yarn(40, 4096, mscale=0.707, mscale_all_dim=0.707),
        first_k_dense_replace=1,
        num_experts_per_tok=6,
        n_group=8,
        topk_group=3,
        topk_method="group_limited_greedy",
        routed_scaling_factor=16.0,
    ),
    "deepseek-v3": config(
        *("deepseek_v3", "DeepseekV3ForCausalLM"),
        **yarn(40, 4096, mscale=1.0, mscale_all_dim=1.0),
        **_DEEPSEEK_V3,
    ),
    "gpt-oss": config("gpt_oss", "GptOssForCausalLM"),
    "gpt-oss-mxfp4": config(
        "gpt_oss", "GptOssForCausalLM", quantization_config={"quant_method": "mxfp4"}
    ),
    "gemma2": config("gemma2", "Gemma2ForCausalLM"),
    "gemma3": whole("gemma3", "Gemma3ForConditionalGeneration", _GEMMA3),
    "gemma3-text": _GEMMA3,
    "gemma4": whole("gemma4", "Gemma4ForConditionalGeneration", _GEMMA4),
    "gemma4-text": _GEMMA4,
    "gemma4-experts": whole("gemma4", "Gemma4ForConditionalGeneration", _GEMMA4 | _GEMMA4_EXPERTS),
    "gemma4-shared": whole("gemma4", "Gemma4ForConditionalGeneration", _GEMMA4_SHARED),
    "llama4": whole("llama4", "Llama4ForConditionalGeneration", _LLAMA4, **_LLAMA4_TOWER),
    "llama4-text": _LLAMA4 | {"use_qk_norm": False, "interleave_moe_layer_step": 2},
    "minimax-m2": config(
        *("minimax_m2", "MiniMaxM2ForCausalLM"),
        scoring_func="sigmoid",
        use_routing_bias=True,
        rotary_dim=64,
        partial_rotary_factor=0.5,
    ),
    "hunyuan": config("hunyuan_v1_dense", "HunYuanDenseV1ForCausalLM", **_HUNYUAN),
    "hunyuan-experts": config(
        *("hunyuan_v1_moe", "HunYuanMoEV1ForCausalLM"),
        **_HUNYUAN,
        num_experts=64,
        moe_topk=8,
        moe_intermediate_size=3072,
        use_mixed_mlp_moe=True,
        num_shared_expert=1,
    ),
    "ministral3": whole("mistral3", "Mistral3ForConditionalGeneration", _MINISTRAL),
    "ministral3-text": _MINISTRAL,
    "phi3-longrope": config(
        *("phi3", "Phi3ForCausalLM"),
        rope_scaling=_LONGROPE,
        max_position_embeddings=131072,
        sliding_window=262144,
    ),
}

_QWEN2_ROPE = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]}
_QWEN3_ROPE = _QWEN2_ROPE | {"mrope_section": [24, 20, 20], "mrope_interleaved": True}
VISION = {
    "qwen2.5-vl": whole(
        "qwen2_5_vl",
        "Qwen2_5_VLForConditionalGeneration",
        {"rope_parameters": _QWEN2_ROPE},
        hidden_size=1280,
        tokens_per_second=2,
    ),
    "qwen3-vl": whole(
        "qwen3_vl", "Qwen3VLForConditionalGeneration", {"rope_parameters": _QWEN3_ROPE}
    ),
    "qwen3-vl-experts": whole(
        "qwen3_vl_moe",
        "Qwen3VLMoeForConditionalGeneration",
        {"rope_parameters": _QWEN3_ROPE, "norm_topk_prob": True},
    ),
    "llava": config("llava", "LlavaForConditionalGeneration"),
    "gemma4-whole-images": whole(
        "gemma4",
        "Gemma4ForConditionalGeneration",
        _GEMMA4 | {"use_bidirectional_attention": "vision"},
    ),
    **{name: FAMILIES[name] for name in ("qwen3.5", "gemma3", "gemma4-shared", "llama4")},
}
SMALL = {
    "llama": config("llama", "LlamaForCausalLM", num_key_value_heads=8, attention_bias=True),
    "glm4-moe": config("glm4_moe", "Glm4MoeForCausalLM", head_dim=128),
    "qwen3-moe": config("qwen3_moe", "Qwen3MoeForCausalLM"),
}


def tensors(layout, weights, inputs=None):
    group = {"targets": ["Linear"], "weights": weights, "input_activations": inputs}
    return {"quant_method": "compressed-tensors", "format": layout, "config_groups": {"0": group}}


_GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128, "sym": False, "desc_act": False}
_W4 = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 128, "symmetric": True}
_F8 = {"num_bits": 8, "type": "float", "strategy": "channel"}
QUANTIZATIONS = {
    "awq": {"quant_method": "awq", "bits": 4, "group_size": 128, "zero_point": True},
    "gptq": _GPTQ,
    "gptq-v2": _GPTQ | {"checkpoint_format": "gptq_v2", "lm_head": True},
    "gptq-act-order": _GPTQ | {"desc_act": True, "sym": True},
    "gptq-8": _GPTQ | {"bits": 8, "desc_act": True},
    "gptq-8-channels": _GPTQ | {"bits": 8, "group_size": -1, "dynamic": {"-:.*o_proj": {}}},
    "w4a16": tensors("pack-quantized", _W4),
    "w4a16-zeros": tensors("pack-quantized", _W4 | {"symmetric": False, "actorder": "group"}),
    "w8a16": tensors("pack-quantized", {"num_bits": 8, "type": "int", "strategy": "channel"}),
    "fp8-blocks": {
        "quant_method": "fp8",
        "activation_scheme": "dynamic",
        "weight_block_size": [128, 128],
    },
    "fp8-channels": tensors("float-quantized", _F8, _F8 | {"strategy": "token", "dynamic": True}),
}


def saved(settings, folder):
    path = folder / "config.json"
    path.write_text(json.dumps(settings))
    return path
