"""A plugin's subclass of a layer gets its parent's LoRA wrapper; vLLM's own layers keep theirs."""

from typing import Any

from . import expect
from ._lora import wrap, wrappers
from ._support import worker_context

# Starts with "vllm", and yet is outside that package.
PLUGIN_MODULE = "vllm_plugin.layers"
IN_TREE_MODULE = "vllm.model_executor.models.example"


def probe_subclass_gets_parents_wrapper() -> None:
    for parent in _layers().values():
        child = _subclass(parent, PLUGIN_MODULE)
        for layer in (child, _subclass(child, PLUGIN_MODULE)):
            expect(
                wrappers(layer) == wrappers(parent),
                f"a plugin's subclass of {parent.__name__} does not get its parent's LoRA wrapper",
            )


def probe_real_layer_is_wrapped() -> None:
    with worker_context():
        layer = _subclass(_layers()["RowParallelLinear"], PLUGIN_MODULE)(16, 8)
        expect(wrap(layer) is not layer, "a plugin's subclass of RowParallelLinear gets no LoRA")


def probe_in_tree_layers_are_unchanged() -> None:
    layers = _layers()
    for name, layer in layers.items():
        found = set(filter(None, wrappers(layer)))
        if name == "ParallelLMHead":  # its LoRA goes through the logits processor
            expect(not found, f"{name} gets {found}")
            continue
        # Merged layers with one module go through the wrapper of plain ones.
        kind = name.removeprefix("Merged")
        expect(found and all(kind in wrapper for wrapper in found), f"{name} gets {found}")
    for name in ("ColumnParallelLinear", "QKVParallelLinear", "RowParallelLinear"):
        special = _subclass(layers[name], IN_TREE_MODULE)
        for layer in (special, _subclass(special, PLUGIN_MODULE)):
            expect(not any(wrappers(layer)), f"vLLM's own subclass of {name} is taken for it")


def _layers() -> dict[str, Any]:
    from vllm.model_executor.layers import linear, vocab_parallel_embedding

    classes = (
        linear.ColumnParallelLinear,
        linear.MergedColumnParallelLinear,
        linear.QKVParallelLinear,
        linear.ReplicatedLinear,
        linear.RowParallelLinear,
        vocab_parallel_embedding.ParallelLMHead,
        vocab_parallel_embedding.VocabParallelEmbedding,
    )
    return {layer.__name__: layer for layer in classes}


def _subclass(parent: Any, module: str) -> Any:
    return type(f"Special{parent.__name__}", (parent,), {"__module__": module})
