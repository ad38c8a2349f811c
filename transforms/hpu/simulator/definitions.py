"""Define an operator of Habana's. As on a card, the compiler and the count see one operator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from . import operators


@dataclass(frozen=True)
class Definition:
    schema: str
    compute: Callable[..., Any]
    # What the compiler runs in its place, where `compute` needs the data.
    shape: Callable[..., Any] | None = None

    def register(self) -> None:
        """It gets no kernel for the host, so it takes only tensors on the card."""
        name, bracket, rest = f"hpu::{self.schema}".partition("(")
        torch.library.define(name, bracket + rest)
        torch.library.impl(name, "meta", self.shape or self.compute)
        operators.ON_HOST[name] = self.compute


def like_first(first: torch.Tensor, *rest: object, **options: object) -> torch.Tensor:
    return first.new_empty(first.shape)
