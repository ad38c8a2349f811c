"""Greedy sampling through the installed vLLM's own bias kernel and logprob code."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from vllm.v1.outputs import LogprobsLists

from .attention import History


@dataclass
class Request:
    tokens: list[int]
    prompt_length: int
    params: Any
    history: History = field(default_factory=History)


def sample(requests: Sequence[Request], logits: Tensor) -> tuple[list[int], Any]:
    """Each request's next token, and the batch's logprobs if any request wants them."""
    logprobs = logits.log_softmax(-1)
    params = [request.params for request in requests]
    if any(p.logit_bias or p.allowed_token_ids or p.min_tokens for p in params):
        _apply_bias(requests, logits)
    tokens = logits.argmax(-1)
    counts = [logits.shape[1] if p.logprobs < 0 else p.logprobs for p in params if _wants(p)]
    return tokens.tolist(), _top_logprobs(logprobs, max(counts), tokens) if counts else None


def _wants(params: Any) -> bool:
    return params.logprobs is not None


def _apply_bias(requests: Sequence[Request], logits: Tensor) -> None:
    from vllm.v1.worker.gpu.sample.logit_bias import LogitBiasState

    device = torch.device("hpu")
    host_slots = torch.arange(len(requests), dtype=torch.int32)
    slots = host_slots.to(device)
    positions = torch.tensor([len(request.tokens) - 1 for request in requests], device=device)
    if "req_states" in inspect.signature(LogitBiasState).parameters:  # as a logits processor
        lengths = SimpleNamespace(np=[request.prompt_length for request in requests])
        batch = SimpleNamespace(prompt_len=lengths, max_num_reqs=len(requests), device=device)
        state = LogitBiasState(None, batch)
        for slot, request in enumerate(requests):
            state.add_request(slot, request.params)
        state.apply_staged_writes()
        rows = {
            "expanded_idx_mapping": slots,
            "idx_mapping_np": host_slots.numpy(),
            "pos": positions,
        }
        state.apply(logits, SimpleNamespace(**rows))
    else:
        state = LogitBiasState(len(requests), device)
        for slot, request in enumerate(requests):
            state.add_request(slot, request.prompt_length, request.params)
        state.apply_staged_writes()
        state.apply_logit_bias(logits, slots, host_slots.numpy(), positions)


def _top_logprobs(logprobs: Tensor, count: int, tokens: Tensor) -> Any:
    if find_spec("vllm.v1.sample") and find_spec("vllm.v1.sample.sampler"):
        from vllm.v1.sample.sampler import Sampler

        return Sampler.gather_logprobs(logprobs, count, tokens).tolists()
    # Newer releases compute these only in Triton.
    ids = torch.cat((tokens[:, None], logprobs.topk(count).indices), 1)
    values = logprobs.gather(1, ids)
    ranks = (logprobs >= values[:, :1]).sum(-1)
    return LogprobsLists(*(it.cpu().numpy() for it in (ids, values, ranks)))
