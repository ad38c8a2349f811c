"""The engines that get traffic. Each is small, so that it has few buckets to compile."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from .vocabulary import THINK_END, THINK_START, text

BLOCK = 128
MAX_LENGTH = 3 * BLOCK
ADAPTERS = (1, 2, 3)
ADAPTER_RANK = 8

VARIABLES = {
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",  # as Intel's plugin asks
    "TOKENIZERS_PARALLELISM": "false",
}
"""For the process that sends the traffic, and so for every engine."""
_SHARED = {
    "dtype": "bfloat16",
    "enforce_eager": True,
    "max_model_len": MAX_LENGTH,
    "max_num_seqs": 6,
    "max_num_batched_tokens": BLOCK,
    "num_gpu_blocks_override": 24,
    "max_logprobs": -1,
}
REASONING = {"reasoning_start_str": text(THINK_START), "reasoning_end_str": text(THINK_END)}
_PROCESSORS = [f"{__package__}.processors:{name}" for name in ("Echo", "Rota")]
_FULL_WARMUP = {"VLLM_SKIP_WARMUP": "false", "VLLM_FULL_WARMUP": "true"}
# The fewest that cover all traffic, so that the stock plugin too gets by with its guards skipped.
_FEW_BUCKETS = {
    "VLLM_BUCKETING_STRATEGY": "lin",
    **{f"VLLM_PROMPT_QUERY_BUCKET_{end}": "64" for end in ("MIN", "STEP")},
    **{f"VLLM_PROMPT_CTX_BUCKET_{end}": "3" for end in ("STEP", "MAX")},
    "VLLM_DECODE_BS_BUCKET_MIN": "4",
    **{f"VLLM_DECODE_BLOCK_BUCKET_{end}": "12" for end in ("MIN", "STEP", "MAX")},
}
# Contiguous paged attention, whose defragmenter then moves blocks at every chance.
_CONTIGUOUS = {"VLLM_CONTIGUOUS_PA": "true", "VLLM_DEFRAG_THRESHOLD": "1"}
_LAYERS = ["qkv_proj", "o_proj", "gate_up_proj", "down_proj"]
_LORA = {
    "enable_lora": True,
    "max_loras": len(ADAPTERS) - 1,
    "max_cpu_loras": len(ADAPTERS),
    "max_lora_rank": ADAPTER_RANK,
}
_NGRAM = {
    "method": "ngram",
    "num_speculative_tokens": 3,
    "prompt_lookup_min": 1,
    "prompt_lookup_max": 3,
}


def has_slot_processors() -> bool:
    """Whether vLLM knows custom processors only in the form of its second model runner."""
    return not find_spec("vllm.v1.sample.logits_processor")


def restarts_thinking() -> bool:
    """vLLM's `ThinkingBudgetStateHolder` looks for no start while it counts. Its others do."""
    return not find_spec("vllm.v1.sample.thinking_budget_state")


@dataclass(frozen=True)
class Engine:
    settings: Mapping[str, Any] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    model: str = "dense"

    @property
    def arguments(self) -> dict[str, Any]:
        """For `EngineArgs`."""
        return {**_SHARED, **self.settings}

    @property
    def logprobs_mode(self) -> str:
        return str(self.settings.get("logprobs_mode", "raw_logprobs"))

    @property
    def drafts(self) -> int:
        return int(self.settings.get("speculative_config", {}).get("num_speculative_tokens", 0))

    @property
    def opts_in_to_lora_on_the_head(self) -> bool:
        """A later vLLM asks for that, and then refuses prompt_logprobs."""
        from vllm import EngineArgs

        is_wanted = "enable_lora" in self.settings and "lora_target_modules" not in self.settings
        return is_wanted and hasattr(EngineArgs, "enable_lora_embedding_modules")

    @property
    def embeds(self) -> bool:
        return self.model == "embedder"


# An engine takes seconds to start, so the logprobs modes and the processors share those of others.
ENGINES = {
    "async": Engine(),
    "sync": Engine(
        {"async_scheduling": False, "logprobs_mode": "raw_logits", "logits_processors": _PROCESSORS}
    ),
    "compiled": Engine(
        {"enforce_eager": False, "max_num_seqs": 4, "logits_processors": _PROCESSORS},
        _FULL_WARMUP | _FEW_BUCKETS,
    ),
    "uncached": Engine(
        {
            "enable_prefix_caching": False,
            "logprobs_mode": "processed_logits",
            "logits_processors": _PROCESSORS,
        },
        _CONTIGUOUS,
    ),
    "ngram": Engine({"speculative_config": _NGRAM}),
    "lora": Engine(
        {**_LORA, "lora_target_modules": _LAYERS, "logprobs_mode": "processed_logprobs"}
    ),
    # By default the output layer takes adapters too, and its vocabulary is padded.
    "lora-everywhere": Engine(_LORA),
    "embedder": Engine({"runner": "pooling", "max_num_batched_tokens": 512}, model="embedder"),
    "prompt-embeds": Engine({"enable_prompt_embeds": True}),
    "two-cards": Engine({"tensor_parallel_size": 2}),
    "experts": Engine(model="experts"),
    "transformers": Engine({"model_impl": "transformers"}),
    "batched-prefill": Engine({"max_num_batched_tokens": 512}, {"VLLM_PROMPT_BS_BUCKET_MAX": "4"}),
    "merged-prefill": Engine({"max_num_batched_tokens": 512}, {"VLLM_MERGED_PREFILL": "true"}),
    "ngram-uncached": Engine(
        {
            "speculative_config": _NGRAM,
            "enable_prefix_caching": False,
            "logprobs_mode": "processed_logprobs",
        }
    ),
    # The plugin's own buckets, which lack some shapes of this traffic.
    "compiled-defaults": Engine({"enforce_eager": False, "max_num_seqs": 2}, _FULL_WARMUP),
    "chunked-embedder": Engine({"runner": "pooling"}, model="embedder"),
}
