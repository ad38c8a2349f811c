"""The two processors of `processors`, in the form that vLLM's second model runner calls."""

from typing import Any

import torch
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from .scores import BOOST


class _Favouring(LogitsProcessor):  # type: ignore[misc]
    argument: str

    def __init__(self, vllm_config: object, req_states: Any) -> None:
        self.state, self.asked = req_states, dict[int, Any]()

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        self.asked[req_idx] = (sampling_params.extra_args or {}).get(self.argument)
        return bool(self.asked[req_idx])

    def apply(self, logits: torch.Tensor, ctx: Any) -> torch.Tensor:
        for row, slot in enumerate(ctx.expanded_idx_mapping.tolist()):
            if self.asked[slot]:
                logits[row, self.favourite(slot, length=int(ctx.pos[row]) + 1)] += BOOST
        return logits

    def favourite(self, slot: int, length: int) -> int:
        raise NotImplementedError


class Echo(_Favouring):
    argument = "echo"

    def favourite(self, slot: int, length: int) -> int:
        return int(self.state.all_token_ids.gpu[slot, max(length - self.asked[slot], 0)])


class Rota(_Favouring):
    argument = "rota"

    def favourite(self, slot: int, length: int) -> int:
        tokens, generated = self.asked[slot], length - int(self.state.prompt_len.np[slot])
        return int(tokens[generated % len(tokens)])
