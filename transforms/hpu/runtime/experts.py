"""Call a layer's experts without vLLM's custom operator, which Gaudi's compiler cannot enter."""

from typing import Any


def call_directly(runner_class: Any) -> None:
    """With several replicas the operator stays: the plugin spreads the tokens inside it."""
    select, encode = runner_class._select_forward, runner_class._encode_layer_name

    def _select_forward(self: Any) -> Any:
        return self._forge_forward if self.moe_config.dp_size == 1 else select(self)

    def _encode_layer_name(self: Any) -> Any:
        # A name would be a constant of the graph, and each layer would be compiled anew.
        return None if self.moe_config.dp_size == 1 else encode(self)

    runner_class._forge_forward = _forward
    runner_class._select_forward = _select_forward
    runner_class._encode_layer_name = _encode_layer_name


def _forward(self: Any, hidden: Any, logits: Any, shared: Any, input_ids: Any, *_: Any) -> Any:
    return self._forward_impl(hidden, logits, shared, input_ids)
