"""An engine's settings. It is small, so that it has few buckets to compile."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

from .vocabulary import THINK_END, THINK_START, text

BLOCK = 128
MAX_LENGTH = 3 * BLOCK
ADAPTERS = (1, 2, 3)
ADAPTER_RANK = 8
HEAD = "head"
"""As a drafter's `model`: the one that is made beside the tiny model."""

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
PROCESSORS = [f"{__package__}.processors:{name}" for name in ("Echo", "Rota")]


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
