"""Store a twin's experts in 4 bits, as gpt-oss is published."""

from collections.abc import Mapping

import torch

_GROUP, _EXPONENT_BIAS = 32, 127
_VALUES = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def packed(weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """For a checkpoint. The experts' weights that are given become what it holds."""
    stored = {}
    for name, weight in weights.items():
        if name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            stored[f"{name}_blocks"], stored[f"{name}_scales"] = _round(weight)
        else:
            stored[name] = weight.bfloat16()
    return stored


def _round(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    groups = torch.unflatten(weight.mT, -1, (-1, _GROUP))
    exponents = (groups.abs().amax(-1, keepdim=True) / _VALUES.max()).log2().ceil().clamp(min=-100)
    codes = (groups[..., None] / exponents.exp2()[..., None] - _VALUES).abs().argmin(-1)
    groups.copy_(_VALUES[codes] * exponents.exp2())
    blocks = codes[..., ::2] + 16 * codes[..., 1::2]
    return blocks.byte().contiguous(), (exponents[..., 0] + _EXPONENT_BIAS).byte().contiguous()
