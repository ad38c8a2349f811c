"""The plugin's features, by their modules. All other modules are its core."""

MLA = "MLA"
HYBRIDS = "hybrid models"
MULTIMODAL = "multimodal models"
CONNECTORS = "KV connectors"
MULTI_MODEL = "the multi-model server"
EIGHT_BITS = "FP8 and W8A8 checkpoints"
QUANTIZATION = "other quantization"
OVERRIDES = "model overrides"
TOOL_PARSERS = "tool parsers"
FAULT_TOLERANCE = "fault tolerance"
SHARED_WEIGHTS = "weights shared between processes"

# The optional ones. A module belongs to the first that has an `fnmatch` pattern for it.
FEATURES = {
    MLA: ("vllm_gaudi.attention.oot_mla",),
    HYBRIDS: (
        "vllm_gaudi.ops.hpu_mamba_mixer2",
        "vllm_gaudi.ops.hpu_gdn_pytorch",
        "vllm_gaudi.ops.*causal_conv1d*",
        "vllm_gaudi.models.qwen3_5",
    ),
    MULTIMODAL: (
        "vllm_gaudi.ops.hpu_conv",
        "vllm_gaudi.ops.hpu_mm_encoder_attention",
        "vllm_gaudi.models.utils",
    ),
    CONNECTORS: ("vllm_gaudi.distributed.kv_transfer.*",),
    MULTI_MODEL: ("vllm_gaudi.v1.engine.*", "vllm_gaudi.entrypoints.openai.multi_model_api_server"),
    EIGHT_BITS: ("vllm_gaudi.ops.hpu_fp8", "vllm_gaudi.ops.hpu_compressed_tensors"),
    QUANTIZATION: (
        "vllm_gaudi.ops.hpu_modelopt",
        "vllm_gaudi.ops.hpu_mxfp4",
        "vllm_gaudi.models.gptoss_mxfp4",
    ),
    OVERRIDES: (
        "vllm_gaudi.models.*_vl*",
        "vllm_gaudi.models.*_mm",
        "vllm_gaudi.models.*_ocr",
        "vllm_gaudi.models.*_vision",
        "vllm_gaudi.models.deepseek_v2",
        "vllm_gaudi.models.gemma4",
        "vllm_gaudi.models.gpt_bigcode",
        "vllm_gaudi.models.hunyuan_v1",
        "vllm_gaudi.models.interfaces",
        "vllm_gaudi.models.kimi_k25*",
        "vllm_gaudi.models.llama4",
        "vllm_gaudi.models.minimax*",
        "vllm_gaudi.models.ovis",
        "vllm_gaudi.models.pixtral",
        "vllm_gaudi.models.qwen3_next",
        "vllm_gaudi.models.seed_oss",
        "vllm_gaudi.models.starcoder2",
    ),
    TOOL_PARSERS: ("vllm_gaudi.entrypoints.openai.tool_parsers*",),
    FAULT_TOLERANCE: (),
    SHARED_WEIGHTS: (),
}
# These are never refused. Their names tell whom a break concerns.
CORE_FEATURES = {
    "asynchronous scheduling": ("vllm_gaudi.v1.core.sched.*",),
    "experts": (
        "vllm_gaudi.ops.hpu_fused_moe",
        "vllm_gaudi.ops.hpu_grouped_topk_router",
        "vllm_gaudi.models.qwen3_moe",
        "vllm._forge.plugin.experts.*",
    ),
    "EAGLE": ("vllm_gaudi.v1.spec_decode.*",),
    "offloading": ("vllm_gaudi.v1.kv_offload.*",),
    "LoRA": ("vllm_gaudi.lora.*", "vllm_gaudi.ops.hpu_lora"),
    "rerankers": ("vllm_gaudi.models.bert",),
    "several cards": (
        "vllm_gaudi.distributed.device_communicators.*",
        "vllm_gaudi.ops.hpu_row_parallel_linear",
    ),
}
