"""Layers whose weights stay packed on the card, and are widened for each product."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from vllm.model_executor import parameter
from vllm.model_executor.layers import linear
from vllm_gaudi.ops.hpu_fused_moe import HPUUnquantizedFusedMoEMethod

from ...experts.runtime.routing import use_one_group
from .packed_schemes import Scheme

Layer = Any  # of vLLM's. Its parameters are attributes that only this module knows
_PARTS = "qweight", "scales", "qzeros", "qgroups"


def _blanks(
    scheme: Scheme, inputs: int, all_inputs: int, outputs: int, dtype: torch.dtype
) -> Iterator[tuple[str, Tensor, dict[str, int]]]:
    """Each part for one card, and along which of its dimensions the cards share the whole."""
    packing, stored = (8, torch.int32) if scheme.bits <= 4 else (1, torch.uint8)
    # A card keeps the scales of all groups if it may need any.
    shares_groups = scheme.group and not scheme.reorders
    covered = inputs if shares_groups else all_inputs
    groups, rest = divmod(covered, scheme.group or covered)
    if rest or outputs % packing:
        raise ValueError(
            f"A packed layer with {inputs} inputs and {outputs} outputs on a card is not supported "
            f"on Gaudi: they must divide by {scheme.group or 1} and {packing}. Try a smaller "
            "--tensor-parallel-size, or --enable-expert-parallel."
        )
    by_group = {"output_dim": 1} | ({"input_dim": 0} if shares_groups else {})
    packed = {"packed_dim": 1, "packed_factor": packing}
    codes = _blank(inputs, outputs // packing, dtype=stored)
    yield "qweight", codes, {"input_dim": 0, "output_dim": 1} | packed
    yield "qzeros", _blank(groups, outputs // packing, dtype=stored), by_group | packed
    yield "scales", torch.zeros(groups, outputs, dtype=dtype), by_group
    if scheme.reorders:
        yield "qgroups", torch.zeros(inputs, dtype=torch.int32), {"input_dim": 0}


def _blank(*shape: int, dtype: torch.dtype) -> Tensor:
    """Gaudi is not known to fill bytes."""
    return (torch.empty if dtype == torch.uint8 else torch.zeros)(shape, dtype=dtype)


def _widened(codes: Tensor, scales: Tensor, zeros: Tensor, groups: Tensor | None = None) -> Tensor:
    """With a row for each input."""
    if codes.dtype == torch.int32:
        wide: Tensor = torch.ops.hpu.convert_from_uint4(codes, scales, zeros, scales.dtype, groups)
        return wide
    wide, zeros = codes.to(scales.dtype), zeros.to(scales.dtype)
    if groups is not None:
        return (wide - zeros.index_select(0, groups)) * scales.index_select(0, groups)
    runs = wide.view(len(scales), -1, wide.shape[-1])
    return ((runs - zeros[:, None]) * scales[:, None]).view_as(wide)


def _parts(layer: Layer, prefix: str = "") -> list[Tensor]:
    return [getattr(layer, prefix + it) for it in _PARTS if hasattr(layer, prefix + it)]


@linear.register_weight_loader_v2_supported_method
class PackedLinear(linear.LinearMethodBase):  # type: ignore[misc]
    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme

    def create_weights(
        self,
        layer: Layer,
        input_size_per_partition: int,
        output_partition_sizes: list[int],
        input_size: int,
        output_size: int,
        params_dtype: torch.dtype,
        **extra_weight_attrs: object,
    ) -> None:
        sizes = input_size_per_partition, input_size, sum(output_partition_sizes)
        is_head = hasattr(layer, "shard_indices")
        loader = _loader(_load_head, layer) if is_head else extra_weight_attrs["weight_loader"]
        for name, blank, sharing in _blanks(self.scheme, *sizes, params_dtype):
            kind = _kind_of_parameter(**sharing)
            layer.register_parameter(name, kind(data=blank, weight_loader=loader, **sharing))
        if not is_head and layer.prefix.endswith("kv_b_proj"):
            # The plugin's latent attention asks for its type.
            layer.weight = torch.empty(0, dtype=params_dtype)

    def process_weights_after_loading(self, layer: Layer) -> None:
        """The compiler takes only plain parameters."""
        for name, it in [*layer.named_parameters(recurse=False)]:
            if name in _PARTS:
                setattr(layer, name, torch.nn.Parameter(it.data, requires_grad=False))

    def apply(self, layer: Layer, x: Tensor, bias: Tensor | None = None) -> Tensor:
        product = x.reshape(-1, x.shape[-1]) @ _widened(*_parts(layer))
        return (product if bias is None else product + bias).view(*x.shape[:-1], -1)


def _loader(load: Callable[..., object], *given: object) -> Callable[..., object]:
    """vLLM reads a loader's name and parameters when it reloads."""
    loader = partial(load, *given)
    vars(loader)["__name__"] = load.__name__
    return loader


def _load_head(layer: Layer, param: Tensor, loaded_weight: Tensor) -> None:
    """vLLM pads the vocabulary, and its loader takes the tokens for rows."""
    if loaded_weight.dim() == 2:
        own, packing = layer.shard_indices, getattr(param, "packed_factor", 1)
        first, last = own.org_vocab_start_index // packing, own.org_vocab_end_index // packing
        loaded_weight = loaded_weight[:, first:last]
    param.data[..., : loaded_weight.shape[-1]].copy_(loaded_weight)


def _kind_of_parameter(**sharing: int) -> Any:
    if "output_dim" not in sharing:
        return parameter.RowvLLMParameter
    is_packed = "packed_dim" in sharing
    if "input_dim" in sharing:
        return parameter.PackedvLLMParameter if is_packed else parameter.GroupQuantScaleParameter
    return parameter.PackedColumnParameter if is_packed else parameter.ChannelQuantScaleParameter


class PackedExperts(HPUUnquantizedFusedMoEMethod):  # type: ignore[misc]
    """Tokens are routed as for any other experts."""

    scheme: Scheme

    def create_weights(
        self,
        layer: Layer,
        num_experts: int,
        hidden_size: int,
        intermediate_size_per_partition: int,
        params_dtype: torch.dtype,
        **extra_weight_attrs: object,
    ) -> None:
        inner, cards = intermediate_size_per_partition, layer.moe_config.tp_size
        for prefix, sizes in {
            "w13_": (hidden_size, hidden_size, 2 * inner),
            "w2_": (inner, inner * cards, hidden_size),
        }.items():
            for name, blank, sharing in _blanks(self.scheme, *sizes, params_dtype):
                stacked = _blank(num_experts, *blank.shape, dtype=blank.dtype)
                part = torch.nn.Parameter(stacked, requires_grad=False)
                vars(part)["weight_loader"] = _loader(_load_expert, layer, sharing)
                layer.register_parameter(prefix + name, part)

    def process_weights_after_loading(self, layer: Layer) -> None:
        use_one_group(layer)
        layer.moe_op = partial(_mix_experts, layer)


def _load_expert(
    layer: Layer,
    sharing: dict[str, int],
    param: Tensor,
    loaded_weight: Tensor,
    weight_name: str,
    shard_id: str,
    expert_id: int,
    return_success: bool = False,
) -> bool:
    local: int = layer._map_global_expert_id_to_local_expert_id(expert_id)
    if local >= 0:
        place = param.data[local]
        dimension = sharing.get("input_dim" if shard_id == "w2" else "output_dim")
        if dimension is not None:
            shares = loaded_weight.chunk(layer.moe_config.tp_size, dimension)
            loaded_weight = shares[layer.moe_config.tp_rank]
            if shard_id != "w2":
                place = place.chunk(2, dimension)[shard_id == "w3"]
        place.copy_(loaded_weight)
    return local >= 0


def _mix_experts(layer: Layer, *routed: Tensor, permuted_weights: bool, activation: str) -> Tensor:
    first, second = (
        [_widened(*expert) for expert in zip(*_parts(layer, prefix), strict=True)]
        for prefix in ("w13_", "w2_")
    )
    lowest = layer.moe_config.ep_rank * len(first)
    mixed: Tensor = torch.ops.hpu.mixture_of_experts(
        *routed,
        w12=first,
        w3=second,
        permuted_weights=False,
        activation=activation,
        experts_min=lowest,
        experts_max=lowest + len(first) - 1,
    )
    return mixed
