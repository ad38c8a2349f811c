"""`LogitBiasState` fills its tables and applies them, with no Triton and no unified memory."""

import inspect
from types import SimpleNamespace
from typing import Any

import torch

from . import expect

_PROMPT_LENGTH = 10
_MASKED = float("-inf")


def probe() -> None:
    from vllm import SamplingParams

    batch = [
        (SamplingParams(), [1, 1, 1, 1]),
        (SamplingParams(allowed_token_ids=[2, 0], logit_bias={2: 4}), [1, _MASKED, 5, _MASKED]),
        (SamplingParams(logit_bias={0: -3.0, 3: 0.5}), [-2, 1, 1, 1.5]),
        (SamplingParams(min_tokens=8, stop_token_ids=[1]), [1, _MASKED, 1, 1]),
        (SamplingParams(min_tokens=2, stop_token_ids=[1]), [1, 1, 1, 1]),
    ]
    logits = torch.ones(len(batch), 4, device="hpu")
    _apply([params for params, _ in batch], logits, position=_PROMPT_LENGTH + 4)
    result, wanted = logits.tolist(), [row for _, row in batch]
    expect(result == wanted, f"the logits came out as {result}, not {wanted}")


def _apply(batch: list[Any], logits: torch.Tensor, position: int) -> None:
    from vllm.v1.worker.gpu.sample.logit_bias import LogitBiasState

    size, device = len(batch), torch.device("hpu")
    is_processor = "req_states" in inspect.signature(LogitBiasState).parameters
    if is_processor:
        lengths = SimpleNamespace(np=[_PROMPT_LENGTH] * size)
        requests = SimpleNamespace(prompt_len=lengths, max_num_reqs=size, device=device)
        state = LogitBiasState(None, requests)
    else:
        state = LogitBiasState(size, device)

    slots = torch.arange(size, dtype=torch.int32).flip(0)  # a row is not its slot
    for slot, params in zip(slots.tolist(), batch, strict=True):
        state.add_request(slot, *([] if is_processor else [_PROMPT_LENGTH]), params)
    state.apply_staged_writes()

    rows = {
        "expanded_idx_mapping": slots.to(device),
        "idx_mapping_np": slots.numpy(),
        "pos": torch.full((size,), position, device=device),
    }
    if is_processor:
        state.apply(logits, SimpleNamespace(**rows))
    else:
        state.apply_logit_bias(logits, *rows.values())
