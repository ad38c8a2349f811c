"""Functions that vLLM compiles for symbolic shapes work, alone and inside a compiled caller."""

from collections.abc import Callable
from typing import Any

import torch

from . import expect


def probe_eager() -> None:
    _check_shard(_mask)


def probe_compiled() -> None:
    _mask(torch.arange(2, device="hpu"))
    _check_shard(torch.compile(_mask, backend="hpu_backend", dynamic=False, fullgraph=True))


def _mask(ids: torch.Tensor) -> Any:
    """As the embedding of a card that holds the tokens 2 and 3 does."""
    from vllm.model_executor.layers.vocab_parallel_embedding import get_masked_input_and_mask

    return get_masked_input_and_mask(ids, 2, 4, 0, 8, 8)


def _check_shard(mask: Callable[[torch.Tensor], Any]) -> None:
    for tokens in (5, 6):
        rows, foreign = mask(torch.arange(tokens, device="hpu"))
        own = rows[~foreign].tolist()
        expect(own == [0, 1], f"a card's own tokens got the rows {own} of its embedding")
