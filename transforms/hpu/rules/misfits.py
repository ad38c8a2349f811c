"""What does not fit vLLM even in the pairs that Intel has released.

The plugin goes round most of them by calling its own code. The gate passes over them.
"""

KNOWN_MISFITS = {
    "vllm_gaudi.attention.backends.hpu_attn": (
        "AttentionBackend.get_kv_cache_shape",
        "AttentionImpl.forward",
        "MLACommonBaseImpl.forward_mha",
        "MLACommonImpl.forward_mha",
    ),
    "vllm_gaudi.attention.oot_mla": ("MLAAttention._v_up_proj", "MLAAttention.forward_impl"),
    "vllm_gaudi.attention.ops.hpu_paged_attn": ("AttentionMetadataBuilder.build",),
    "vllm_gaudi.distributed.device_communicators.hpu_communicator": (
        "DeviceCommunicatorBase.dispatch",
    ),
    "vllm_gaudi.distributed.kv_transfer.kv_connector.v1.hpu_base": (
        "Request.raw_kv_transfer_params",
    ),
    "vllm_gaudi.entrypoints.openai.multi_model_api_server": ("pooling.init_pooling_state",),
    "vllm_gaudi.extension.environment": ("ModelConfig.model_type",),
    "vllm_gaudi.models.qwen2_5_vl": ("Qwen2_5_VisionTransformer.forward",),
    "vllm_gaudi.ops.hpu_compressed_tensors": (
        "compressed_tensors_moe.CompressedTensorsW8A8Fp8MoEMethod",
        "compressed_tensors_moe.CompressedTensorsWNA16MarlinMoEMethod",
        "compressed_tensors_moe.CompressedTensorsWNA16MoEMethod",
    ),
    "vllm_gaudi.ops.hpu_fused_moe": ("layer.get_compressed_expert_map",),
    "vllm_gaudi.ops.hpu_mamba_mixer2": ("CacheConfig.use_replayssm",),
    "vllm_gaudi.platform": ("model.STR_DTYPE_TO_TORCH_DTYPE", "utils.is_torch_equal_or_newer"),
    "vllm_gaudi.v1.core.sched.hpu_async_scheduler": ("Request.discard_latest_async_tokens",),
    "vllm_gaudi.v1.kv_offload.worker.cpu_hpu": ("gpu_worker.SingleDirectionOffloadingHandler",),
    "vllm_gaudi.v1.spec_decode.hpu_eagle": ("SpecDecodeBaseProposer.propose",),
    "vllm_gaudi.v1.spec_decode.hpu_eagle_unified": (
        "SpecDecodeBaseProposer.prepare_inputs",
        "SpecDecodeBaseProposer.propose",
    ),
    "vllm_gaudi.v1.worker.hpu_model_runner": (
        "ModelConfig.is_cross_encoder",
        "NewRequestData.mm_kwargs",
        "envs.VLLM_DISABLE_NCCL_FOR_DP_SYNCHRONIZATION",
    ),
    "vllm_gaudi.v1.worker.hpu_worker": ("WorkerBase.load_model",),
}
