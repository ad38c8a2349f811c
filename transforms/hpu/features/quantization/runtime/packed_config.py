"""Take AWQ, GPTQ and W4A16 checkpoints, which vLLM would give to its kernels for GPUs."""

import re
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from vllm.model_executor.layers.quantization import register_quantization_config
from vllm.model_executor.layers.quantization.base_config import QuantizationConfig

from . import packed_schemes
from .repacking import is_codes
from .settings import Settings, check, refuse

if TYPE_CHECKING:
    from vllm.model_executor.models.utils import WeightsMapper


class PackedConfig(QuantizationConfig):  # type: ignore[misc]
    layout: ClassVar[packed_schemes.Layout]
    names: ClassVar[tuple[str, ...]]
    """Its own, and the others by which users ask for it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        check({"quant_method": self.layout, **settings})
        self.scheme = packed_schemes.read(self.layout, settings)
        self._packs_head = bool(settings.get("lm_head"))
        self._packed: list[str] = []

    @classmethod
    def get_name(cls) -> str:
        return cls.names[0]

    @classmethod
    def get_supported_act_dtypes(cls) -> list[torch.dtype]:
        return [torch.bfloat16, torch.float16]  # the platform turns the second into the first

    @classmethod
    def get_min_capability(cls) -> int:
        return 0

    @staticmethod
    def get_config_filenames() -> list[str]:
        return ["quantize_config.json", "quant_config.json"]

    @classmethod
    def from_config(cls, config: Settings) -> "PackedConfig":
        return cls(config)

    @classmethod
    def override_quantization_method(
        cls, hf_quant_cfg: Settings, user_quant: str | None, hf_config: object = None
    ) -> str | None:
        is_mine = hf_quant_cfg.get("quant_method") == cls.layout and (
            cls.layout != "compressed-tensors" or packed_schemes.is_packed(hf_quant_cfg)
        )
        return cls.get_name() if is_mine and user_quant in (None, cls.layout, *cls.names) else None

    def maybe_update_config(
        self, model_name: str, hf_config: object = None, revision: str | None = None
    ) -> None:
        """Configs often fail to say what is left out, such as a vision tower. The files know."""
        from vllm.transformers_utils.config import get_safetensors_params_metadata

        stored = get_safetensors_params_metadata(model_name, revision=revision)
        self._packed = [*filter(is_codes, stored)]

    def apply_vllm_mapper(self, hf_to_vllm_mapper: "WeightsMapper") -> None:
        self._packed += hf_to_vllm_mapper.apply_list(self._packed)

    def get_quant_method(self, layer: Any, prefix: str) -> object:
        from vllm.model_executor.layers.linear import LinearBase, UnquantizedLinearMethod
        from vllm.model_executor.layers.vocab_parallel_embedding import ParallelLMHead

        from .packed_layers import PackedExperts, PackedLinear

        if isinstance(layer, LinearBase):
            return PackedLinear(self.scheme) if self._packs(prefix) else UnquantizedLinearMethod()
        if isinstance(layer, ParallelLMHead) and (self._packed or self._packs_head):
            return PackedLinear(self.scheme) if self._packs(prefix) else None
        if hasattr(layer, "moe_config") and self._packs(prefix):
            if layer.moe_config.has_bias or "swigluoai" in layer.activation.value:
                refuse(self.layout, "experts", "packed, with biases or a clamp")
            method = PackedExperts(layer.moe_config)
            method.scheme = self.scheme
            return method
        return None

    def _packs(self, prefix: str) -> bool:
        """vLLM joins some layers into one, and puts the experts of one layer below one name."""
        owner, dot, last = prefix.removesuffix(".routed_experts").rpartition(".")
        names = [owner + dot + it for it in (last, *self.packed_modules_mapping.get(last, ()))]
        if not self._packed:
            return not any(re.search(it, name) for it in self.scheme.left_out for name in names)
        return any(f".{name}." in f".{it}" for name in names for it in self._packed)


class AwqConfig(PackedConfig):
    layout = "awq"
    names = "awq_hpu", "auto_awq", "awq_marlin"


class GptqConfig(PackedConfig):
    layout = "gptq"
    names = "gptq_hpu", "auto_gptq", "gptq_marlin"


class TensorsConfig(PackedConfig):
    layout = "compressed-tensors"
    names = ("wna16_hpu",)


def register() -> None:
    for kind in (AwqConfig, GptqConfig, TensorsConfig):
        register_quantization_config(kind.get_name())(kind)
