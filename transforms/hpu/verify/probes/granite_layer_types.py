"""Granite's hybrid models know their layer types by the names that transformers 5 gives them."""

from . import expect


def probe() -> None:
    from vllm.model_executor.models import granitemoehybrid as granite

    wanted = {
        "full_attention": granite.GraniteMoeHybridAttentionDecoderLayer,
        "linear_attention": granite.GraniteMoeHybridMambaDecoderLayer,
    }
    for name, layer in wanted.items():
        found = granite.ALL_DECODER_LAYER_TYPES.get(name)
        expect(found is layer, f"Granite's layer type {name!r} gives {found}")
