"""Calls and overrides that do not fit vLLM even in the pairs that Intel has released.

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
    "vllm_gaudi.models.qwen2_5_vl": ("Qwen2_5_VisionTransformer.forward",),
    "vllm_gaudi.v1.kv_offload.worker.cpu_hpu": ("gpu_worker.SingleDirectionOffloadingHandler",),
    "vllm_gaudi.v1.spec_decode.hpu_eagle": ("SpecDecodeBaseProposer.propose",),
    "vllm_gaudi.v1.spec_decode.hpu_eagle_unified": (
        "SpecDecodeBaseProposer.prepare_inputs",
        "SpecDecodeBaseProposer.propose",
    ),
    "vllm_gaudi.v1.worker.hpu_worker": ("WorkerBase.load_model",),
}
