"""What forge reads of vLLM's settings. One that some releases lack is read with `getattr`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

import torch

if TYPE_CHECKING:
    from transformers import PretrainedConfig


class Architecture(Protocol):
    """`vllm.config.model_arch.ModelArchitectureConfig`"""

    quantization_config: Mapping[str, Any] | None


class Multimodal(Protocol):
    """`vllm.config.multimodal.MultiModalConfig`"""

    language_model_only: bool


class ModelConfig(Protocol):
    """`vllm.config.model.ModelConfig`"""

    architectures: list[str]
    dtype: torch.dtype
    hf_text_config: "PretrainedConfig"
    is_attention_free: bool
    is_encoder_decoder: bool
    is_hybrid: bool
    is_mm_prefix_lm: bool
    is_moe: bool
    logits_processors: list[str | type] | None
    logprobs_mode: str
    max_model_len: int
    model: str
    model_arch_config: Architecture
    multimodal_config: Multimodal | None
    quantization: str | None
    runner_type: str
    seed: int | None
    use_mla: bool
    uses_alibi: bool

    def get_sliding_window(self) -> int | None: ...
    def get_vocab_size(self) -> int: ...


class CacheConfig(Protocol):
    """`vllm.config.cache.CacheConfig`"""

    block_size: int
    cache_dtype: str
    enable_prefix_caching: bool
    kv_offloading_backend: str
    kv_offloading_size: float | None
    mamba_block_size: int
    mamba_ssm_cache_dtype: str
    sliding_window: int | None


class CompilationConfig(Protocol):
    """`vllm.config.compilation.CompilationConfig`"""

    static_forward_context: Mapping[str, torch.nn.Module]


class LoadConfig(Protocol):
    """`vllm.config.load.LoadConfig`"""

    load_format: str


class LoraConfig(Protocol):
    """`vllm.config.lora.LoRAConfig`"""

    lora_dtype: torch.dtype
    max_lora_rank: int


class ParallelConfig(Protocol):
    """`vllm.config.parallel.ParallelConfig`"""

    data_parallel_size: int
    decode_context_parallel_size: int
    pipeline_parallel_size: int
    prefill_context_parallel_size: int


class SchedulerConfig(Protocol):
    """`vllm.config.scheduler.SchedulerConfig`"""

    disable_chunked_mm_input: bool
    enable_chunked_prefill: bool
    max_num_seqs: int


class SpeculativeConfig(Protocol):
    """`vllm.config.speculative.SpeculativeConfig`"""

    draft_model_config: ModelConfig
    method: str
    num_speculative_tokens: int


class Config(Protocol):
    """`vllm.config.vllm.VllmConfig`"""

    cache_config: CacheConfig
    compilation_config: CompilationConfig
    ec_transfer_config: object
    kv_transfer_config: object
    load_config: LoadConfig
    lora_config: LoraConfig | None
    model_config: ModelConfig
    parallel_config: ParallelConfig
    quant_config: object
    scheduler_config: SchedulerConfig
    speculative_config: SpeculativeConfig | None
