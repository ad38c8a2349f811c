"""gpt-oss as it is published: its experts' 4-bit weights are widened to bfloat16 as they load."""

from collections.abc import Iterable, Iterator
from unittest import mock

import torch

from ....runtime.plugin.configs import Config
from ....runtime.plugin.runner import Runner

METHODS = ("gpt_oss_mxfp4", "mxfp4")
_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)  # the highest of four bits is the sign
_EXPONENT_BIAS = 127

Weights = Iterable[tuple[str, torch.Tensor]]


def load_as_unquantized(config: Config) -> None:
    model = config.model_config
    if model.quantization in METHODS and _is_gpt_oss(config):
        model.quantization = config.quant_config = None
        model.model_arch_config.quantization_config = None
        del model.hf_text_config.quantization_config


class WidensExperts(Runner):
    def load_model(self) -> None:
        if not _is_gpt_oss(self.vllm_config):
            return super().load_model()
        from vllm.model_executor.models.gpt_oss import GptOssForCausalLM as Model

        load = Model.load_weights
        with mock.patch.object(Model, "load_weights", lambda it, given: load(it, widened(given))):
            return super().load_model()


def _is_gpt_oss(config: Config) -> bool:
    return config.model_config.architectures == ["GptOssForCausalLM"]


def widened(weights: Weights) -> Iterator[tuple[str, torch.Tensor]]:
    """A weight's blocks and scales may come in either order, and from different files."""
    halves: dict[str, dict[str, torch.Tensor]] = {}
    for name, tensor in weights:
        stem, _, part = name.rpartition("_")
        if part not in ("blocks", "scales"):
            yield name, tensor
        elif stem in halves:
            yield stem, _widen(**halves.pop(stem), **{part: tensor})
        else:
            halves[stem] = {part: tensor}
    if halves:
        raise ValueError(f"The checkpoint lacks the blocks or the scales of {', '.join(halves)}.")


def _widen(blocks: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """From [experts, outputs, groups, bytes] to [experts, inputs, outputs], on the host."""
    values = torch.tensor([*_MAGNITUDES, *(-it for it in _MAGNITUDES)], device="cpu").bfloat16()
    pairs = torch.cartesian_prod(values, values).flip(1)  # by byte, whose low half comes first
    experts = [
        pairs[codes.int()].flatten(-2)
        * torch.exp2(exponents.bfloat16() - _EXPONENT_BIAS)[..., None]
        for codes, exponents in zip(blocks.cpu(), scales.cpu(), strict=True)
    ]
    return torch.stack(experts).flatten(-2).mT
