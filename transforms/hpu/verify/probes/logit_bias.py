"""`LogitBiasState` fills its tables and applies them, with no Triton and no unified memory."""

import inspect
import itertools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from . import expect

_PROMPT_LENGTH = 10
_MASKED = float("-inf")


def probe_state() -> None:
    _check(_apply_by_method)


def probe_function() -> None:
    """The state's tables can also be given to a function of the module."""
    _check(_apply_by_function)


def probe_buffer_pool() -> None:
    """Each way out of a pool brings the values to the device, in each of the pool's buffers."""
    from vllm.v1.worker.gpu.buffer_utils import UvaBufferPool

    pool = UvaBufferPool(4, torch.int32)
    ways = {
        "copy_to_uva": pool.copy_to_uva,
        "copy_to_gpu": pool.copy_to_gpu,
        "copy_to_gpu with out": lambda x: pool.copy_to_gpu(x, torch.zeros_like(x, device="hpu")),
    }
    fresh = itertools.count(1)
    for (name, copy), _ in itertools.product(ways.items(), range(pool.max_concurrency + 1)):
        values = list(itertools.islice(fresh, 3))
        arrived = copy(torch.tensor(values, dtype=torch.int32)).tolist()
        expect(arrived == values, f"UvaBufferPool.{name} gives {arrived} for {values}")


def probe_staged_tensors() -> None:
    from vllm.v1.worker.gpu.buffer_utils import StagedWriteTensor, UvaBackedTensor

    backed = UvaBackedTensor(3, torch.int32)
    backed.np[:] = 1, 2, 3
    backed.copy_to_uva()
    expect(backed.gpu.tolist() == [1, 2, 3], f"UvaBackedTensor holds {backed.gpu.tolist()}")
    for in_uva in (False, True):
        staged = StagedWriteTensor(
            (2, 3), torch.int32, torch.device("hpu"), uva_instead_of_gpu=in_uva
        )
        for row, start, values in ((1, 1, [4, 5]), (0, 0, [6])):
            staged.stage_write(row, start, values)
            staged.apply_write()
        held = staged.gpu.tolist()
        expect(held == [[6, 0, 0], [0, 4, 5]], f"StagedWriteTensor holds {held}")


def _check(apply: Callable[[Any, torch.Tensor, dict[str, Any]], None]) -> None:
    from vllm import SamplingParams

    batch = [
        (SamplingParams(), [1, 1, 1, 1]),
        (SamplingParams(allowed_token_ids=[2, 0], logit_bias={2: 4}), [1, _MASKED, 5, _MASKED]),
        (SamplingParams(logit_bias={0: -3.0, 3: 0.5}), [-2, 1, 1, 1.5]),
        (SamplingParams(min_tokens=8, stop_token_ids=[1]), [1, _MASKED, 1, 1]),
        (SamplingParams(min_tokens=2, stop_token_ids=[1]), [1, 1, 1, 1]),
    ]
    logits = torch.ones(len(batch), 4, device="hpu")
    state, rows = _filled([params for params, _ in batch], position=_PROMPT_LENGTH + 4)
    apply(state, logits, rows)
    result, wanted = logits.tolist(), [row for _, row in batch]
    expect(result == wanted, f"the logits came out as {result}, not {wanted}")


def _apply_by_method(state: Any, logits: torch.Tensor, rows: dict[str, Any]) -> None:
    if _is_processor(type(state)):
        state.apply(logits, SimpleNamespace(**rows))
    else:
        state.apply_logit_bias(logits, *rows.values())


def _apply_by_function(state: Any, logits: torch.Tensor, rows: dict[str, Any]) -> None:
    from vllm.v1.worker.gpu.sample.logit_bias import apply_logit_bias

    # The parameters after these three are named like the state's tables.
    _, _, _, *others = inspect.signature(apply_logit_bias).parameters.values()
    tables = [getattr(state, p.name).gpu for p in others if p.default is p.empty]
    apply_logit_bias(logits, rows["expanded_idx_mapping"], rows["pos"], *tables)


def _is_processor(state_class: type) -> bool:
    return "req_states" in inspect.signature(state_class).parameters


def _filled(batch: list[Any], position: int) -> tuple[Any, dict[str, Any]]:
    """A state that holds these requests, and what describes their rows."""
    from vllm.v1.worker.gpu.sample.logit_bias import LogitBiasState

    size, device = len(batch), torch.device("hpu")
    is_processor = _is_processor(LogitBiasState)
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

    return state, {
        "expanded_idx_mapping": slots.to(device),
        "idx_mapping_np": slots.numpy(),
        "pos": torch.full((size,), position, device=device),
    }
