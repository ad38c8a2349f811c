"""Load the bias of a router where a checkpoint keeps it among the experts."""

import functools
from collections.abc import Callable, Iterable, Iterator

import torch

NAME = "e_score_correction_bias"

Weights = Iterable[tuple[str, torch.Tensor]]
Loader = Callable[[torch.nn.Module, Weights], Iterable[str]]


def loaded_too(load_weights: Loader) -> Loader:
    @functools.wraps(load_weights)
    def load(experts: torch.nn.Module, weights: Weights) -> Iterator[str]:
        loaded: list[str] = []

        def others() -> Weights:
            for name, weight in weights:
                if name != NAME:
                    yield name, weight
                    continue
                for own, bias in experts.named_parameters():
                    if own.rpartition(".")[2] == NAME:
                        bias.data.copy_(weight)
                        loaded.append(own)

        yield from load_weights(experts, others())
        yield from loaded

    return load
