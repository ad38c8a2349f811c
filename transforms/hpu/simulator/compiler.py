"""A `torch.compile` backend that, like Habana's, cannot take symbolic shapes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch


def static_backend(
    graph: torch.fx.GraphModule,
    example_inputs: Sequence[object],
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """Run the traced graph as it is, or refuse it.

    Under `force_static_compile`, Habana's backend takes symbols, and compiles once per shape.
    """
    symbolic = any(isinstance(value, torch.SymInt) for value in example_inputs)
    if symbolic and not (options or {}).get("force_static_compile"):
        raise TypeError("Cannot convert symbols to int")
    return graph.forward
