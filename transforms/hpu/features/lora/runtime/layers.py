"""Which layers take adapters on Gaudi, and how those of a reordered layer are put in."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from unittest import mock

from torch import Tensor
from torch.nn import Module

from ....runtime.plugin.configs import Config
from ....runtime.plugin.runner import Runner


class AdaptedLayers(Runner):
    def load_lora_model(self, model: Module, vllm_config: Config, device: str) -> Module:
        """vLLM refuses an adapter, by the layer's name, that has weights for a plain one."""
        from vllm.lora import model_manager

        plain = _plain_layers(model)
        endings = {name.rpartition(".")[2] for name in plain}
        names = [it for it in model_manager.get_supported_lora_modules(model) if it not in endings]
        wrap = model_manager.from_layer

        def wrap_others(layer: Module, *args: Any, **kwargs: Any) -> object:
            return layer if layer in plain.values() else wrap(layer, *args, **kwargs)

        with mock.patch.multiple(
            model_manager, get_supported_lora_modules=lambda _: names, from_layer=wrap_others
        ):
            model = super().load_lora_model(model, vllm_config, device)
        for part in model.modules():
            if hasattr(part, "permute_qk_weight_for_rotary"):
                _reorder_adapters(part)
        return model


def _plain_layers(model: Module) -> dict[str, Module]:
    """Gaudi's operators read the weights of experts, of their router and of a latent's keys."""
    layers = dict(model.named_modules(remove_duplicate=False))
    mixtures = [name for name, it in layers.items() if hasattr(it, "moe_config")]
    names = [*mixtures, *(f"{it}.gate" for it in mixtures)]
    return {name: it for name, it in layers.items() if name in names or name.endswith("kv_b_proj")}


def _reorder_adapters(model: Module) -> None:
    """vLLM reorders the rows of Llama 4's queries and keys as it loads them, but no adapter's."""
    layer: Any
    for name, layer in model.named_modules():
        if name.endswith("qkv_proj") and hasattr(layer, "set_lora"):
            layer.set_lora = partial(_set_reordered, layer.set_lora, layer.base_layer.head_size)


def _set_reordered(
    set_lora: Callable[..., None], size: int, slot: int, down: object, up: Sequence[Tensor | None]
) -> None:
    """In each head, the first numbers of all pairs come first."""
    heads = (it if it is None else it.view(-1, size // 2, 2, it.shape[1]) for it in up[:2])
    rotated = [it if it is None else it.transpose(1, 2).flatten(end_dim=2) for it in heads]
    set_lora(slot, down, [*rotated, *up[2:]])
