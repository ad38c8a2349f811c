"""A `torch.compile` backend that, like Habana's, cannot take symbolic shapes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.backends.debugging import boxed_nop


def static_backend(
    graph: torch.fx.GraphModule,
    example_inputs: Sequence[object],
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """Run the graph as AOT autograd lowers it, or refuse it.

    Under `force_static_compile`, Habana's backend takes symbols, and compiles once per shape.
    """
    symbolic = any(isinstance(value, torch.SymInt) for value in example_inputs)
    if symbolic and not (options or {}).get("force_static_compile"):
        raise TypeError("Cannot convert symbols to int")
    lower = aot_autograd(fw_compiler=boxed_nop, keep_inference_input_mutations=True)
    return lower(graph, example_inputs)
