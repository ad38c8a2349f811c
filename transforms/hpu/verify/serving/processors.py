"""Two custom logits processors, one of each kind that vLLM documents. `scores` has their rules."""

from typing import Any

import torch
from vllm.v1.sample.logits_processor import AdapterLogitsProcessor, LogitsProcessor
from vllm.v1.sample.logits_processor.builtin import process_dict_updates

from .scores import BOOST


class Echo(AdapterLogitsProcessor):  # type: ignore[misc]
    """Favours the token that came some places ago. vLLM calls it for each request."""

    def is_argmax_invariant(self) -> bool:
        return False

    def new_req_logits_processor(self, params: Any) -> Any:
        if not (places := (params.extra_args or {}).get("echo")):
            return None

        def echo(prompt: list[int], output: list[int], logits: torch.Tensor) -> torch.Tensor:
            logits[[*prompt, *output][-places:][0]] += BOOST
            return logits

        return echo


class Rota(LogitsProcessor):  # type: ignore[misc]
    """Favours some tokens in turn. It keeps state by row, and follows the batch's updates."""

    def __init__(self, vllm_config: object, device: object, is_pin_memory: bool) -> None:
        self.rows: dict[int, tuple[list[int], list[int]]] = {}

    def is_argmax_invariant(self) -> bool:
        return False

    def update_state(self, batch_update: object) -> None:
        def state(params: Any, prompt: object, output: list[int]) -> object:
            tokens = (params.extra_args or {}).get("rota")
            return (tokens, output) if tokens else None

        process_dict_updates(self.rows, batch_update, state)

    def apply(self, logits: torch.Tensor) -> torch.Tensor:
        for row, (tokens, output) in self.rows.items():
            logits[row, tokens[len(output) % len(tokens)]] += BOOST
        return logits
