"""Call a layer's experts without vLLM's custom operator, which Gaudi's compiler cannot enter."""

from collections.abc import Callable
from types import MethodType
from typing import Protocol

from torch import Tensor


class Parallelism(Protocol):
    dp_size: int


class Experts(Protocol):
    """`vllm.model_executor.layers.fused_moe.runner.moe_runner.MoERunner`"""

    moe_config: Parallelism

    def _select_forward(self) -> Callable[..., object]: ...
    def _encode_layer_name(self) -> object: ...
    def _forward_impl(
        self,
        hidden_states: Tensor,
        router_logits: Tensor,
        shared_experts_input: Tensor | None,
        input_ids: Tensor | None,
    ) -> object: ...


def call_directly(kind: type[Experts]) -> None:
    """With several replicas the operator stays: the plugin spreads the tokens inside it."""
    select, encode = kind._select_forward, kind._encode_layer_name

    def _select_forward(self: Experts) -> Callable[..., object]:
        return MethodType(_forward, self) if self.moe_config.dp_size == 1 else select(self)

    def _encode_layer_name(self: Experts) -> object:
        # A name would be a constant of the graph, and each layer would be compiled anew.
        return None if self.moe_config.dp_size == 1 else encode(self)

    for method in (_select_forward, _encode_layer_name):
        setattr(kind, method.__name__, method)


def _forward(
    self: Experts,
    hidden: Tensor,
    logits: Tensor,
    shared: Tensor | None,
    ids: Tensor | None,
    *_: object,
) -> object:
    return self._forward_impl(hidden, logits, shared, ids)
