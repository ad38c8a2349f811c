"""A hybrid model's layers are counted rightly under their old names and under transformers 5's."""

import itertools
from types import SimpleNamespace

from . import expect

NAMINGS = (("attention", "mamba"), ("full_attention", "linear_attention"))


def probe() -> None:
    for (attention, mamba), asked in itertools.product(NAMINGS, repeat=2):
        layers = [mamba, attention, mamba, mamba, attention]
        counts = [_count(layers, name) for name in asked]
        expect(counts == [2, 3], f"among the layers {layers}, {asked} are counted as {counts}")


def _count(layers: list[str], block_type: str) -> int:
    from vllm.config import ModelConfig

    config = SimpleNamespace(layers_block_type=layers)
    model = SimpleNamespace(
        is_hybrid=True,
        has_noops=False,
        is_attention_free=False,
        hf_config=config,
        hf_text_config=config,
        model_arch_config=SimpleNamespace(text_model_type="granitemoehybrid"),
        get_layers_start_end_indices=lambda parallel_config: (0, len(layers)),
    )
    return int(ModelConfig.get_num_layers_by_block_type(model, None, block_type))
