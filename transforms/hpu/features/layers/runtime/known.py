"""What becomes of each argument of the layers that the plugin replaces, in any supported release.

One that is not listed is refused when it is set. So is a new one, until it has been listed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Arguments:
    honoured: str
    """Some only for certain values, which `checks` looks at."""
    harmless: Mapping[str, str] = field(default_factory=dict)
    """By the reason."""

    def __contains__(self, name: str) -> bool:
        return any(name in names.split() for names in (self.honoured, *self.harmless.values()))


_ANY_LAYER = "cache_config quant_config prefix"
_LATENT = "num_heads scale qk_nope_head_dim qk_rope_head_dim v_head_dim q_lora_rank kv_lora_rank"
_ROTARY = "head_size rotary_dim max_position_embeddings base is_neox_style dtype"
_YARN = (
    "scaling_factor extrapolation_factor attn_factor beta_fast beta_slow apply_yarn_scaling "
    "truncate mscale mscale_all_dim attention_factor"
)
_SPARSE = {
    "they are for sparse attention, which is refused where it would hide a token": (
        "indexer topk_indices_buffer index_group_builder skip_topk "
        "allow_short_prefill_indexer_scoring_skip"
    ),
    "they only allow a faster kernel of a GPU's": "shardq_eligible",
}

# Below `vllm.model_executor.layers`.
LAYERS = {
    "attention.attention.Attention": Arguments(
        f"{_ANY_LAYER} num_heads head_size scale num_kv_heads per_layer_sliding_window attn_type "
        "kv_sharing_target_layer_name attn_backend head_size_v sinks logits_soft_cap",
        {
            "ALiBi is refused": "alibi_slopes use_alibi_sqrt",
            "they are for the tokens of images": "mm_prefix_clamp_sliding_window use_mm_prefix",
        },
    ),
    "attention.mla_attention.MLAAttention": Arguments(f"{_ANY_LAYER} {_LATENT} kv_b_proj", _SPARSE),
    "mla.MultiHeadLatentAttentionWrapper": Arguments(
        f"{_ANY_LAYER} {_LATENT} hidden_size mla_modules", _SPARSE
    ),
    "layernorm.RMSNorm": Arguments("hidden_size eps var_hidden_size has_weight dtype"),
    "layernorm.GemmaRMSNorm": Arguments("hidden_size eps"),
    "mamba.mamba_mixer2.MambaMixer2": Arguments(
        f"{_ANY_LAYER} hidden_size ssm_state_size conv_kernel_size intermediate_size use_conv_bias "
        "use_bias n_groups num_heads head_dim rms_norm_eps activation use_rms_norm model_config"
    ),
    "mamba.gdn.qwen_gdn_linear_attn.QwenGatedDeltaNetAttention": Arguments(
        "config vllm_config prefix gqa_interleaved_layout reduce_results norm_eps a_log_dtype",
        {"they only allow a faster kernel of a GPU's": "overlap_ba_proj fused_gdn_gated_rms_norm"},
    ),
    # What the factory of experts is given has an effect only through these three.
    "fused_moe.runner.moe_runner.MoERunner": Arguments(
        "layer_name moe_config router routed_experts gate shared_experts shared_expert_gate "
        "routed_input_transform routed_output_transform routed_scaling_factor routed_scale_mode "
        "quant_method"
    ),
    "fused_moe.routed_experts.RoutedExperts": Arguments(
        "layer_name params_dtype moe_config quant_config expert_map_manager ckpt_gate_proj_name "
        "ckpt_down_proj_name ckpt_up_proj_name is_fused_checkpoint_transposed renormalize "
        "use_grouped_topk num_expert_group topk_group custom_routing_function scoring_func "
        "routed_scaling_factor swiglu_limit swiglu_alpha swiglu_beta e_score_correction_bias "
        "apply_router_weight_on_input expert_mapping"
    ),
    "fused_moe.config.FusedMoEConfig": Arguments(
        "num_experts experts_per_token hidden_dim intermediate_size num_local_experts "
        "num_logical_experts activation moe_parallel_config in_dtype has_bias "
        "skip_final_all_reduce swiglu_limit swiglu_alpha swiglu_beta is_lora_enabled "
        "intermediate_size_per_partition",
        {
            "they only choose, size or pad for a GPU's kernel": (
                "device routing_method router_logits_dtype hidden_dim_unpadded intermediate_pad "
                "intermediate_size_per_partition_unpadded moe_backend max_num_tokens "
                "max_capture_size elastic_ep_max_dp_size require_decomposed_backend disable_inplace"
            ),
            "it only names weights": "shared_expert_prefix",
        },
    ),
    # The plugin's rotary layers read the table that vLLM's constructors make.
    "rotary_embedding.base.RotaryEmbedding": Arguments(f"{_ROTARY} init_cache"),
    "rotary_embedding.deepseek_scaling_rope.DeepseekScalingRotaryEmbedding": Arguments(
        f"{_ROTARY} {_YARN} init_cache"
    ),
    "rotary_embedding.dynamic_ntk_scaling_rope.DynamicNTKScalingRotaryEmbedding": Arguments(
        f"{_ROTARY} scaling_factor max_trained_positions"
    ),
    "rotary_embedding.linear_scaling_rope.LinearScalingRotaryEmbedding": Arguments(
        f"{_ROTARY} scaling_factors"
    ),
    "rotary_embedding.llama3_rope.Llama3RotaryEmbedding": Arguments(
        f"{_ROTARY} scaling_factor low_freq_factor high_freq_factor orig_max_position"
    ),
    "rotary_embedding.mrope.MRotaryEmbedding": Arguments(
        f"{_ROTARY} {_YARN} mrope_section mrope_interleaved positions_factor"
    ),
    "rotary_embedding.yarn_scaling_rope.YaRNScalingRotaryEmbedding": Arguments(
        f"{_ROTARY} {_YARN}"
    ),
}
