"""A plugin's subclass of a layer gets its parent's LoRA wrapper; vLLM's own layers keep theirs."""

from typing import Any

from . import NotNeeded, expect
from ._lora import bare, wrap, wrappers
from ._support import has_module, worker_context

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


def probe_real_layers() -> None:
    from vllm.lora.layers import ColumnParallelLinearWithLoRA

    with worker_context():
        row = _subclass(_layers()["RowParallelLinear"], PLUGIN_MODULE)(16, 8)
        expect(wrap(row) is not row, "a plugin's subclass of RowParallelLinear gets no LoRA")
        merged = _subclass(_layers()["MergedColumnParallelLinear"], PLUGIN_MODULE)(16, [8, 8])
        expect(
            ColumnParallelLinearWithLoRA(merged).is_merged_col_linear,
            "LoRA slices a plugin's subclass of MergedColumnParallelLinear as a plain layer",
        )


def probe_gate() -> None:
    if not has_module("vllm.lora.layers.gate_linear"):
        raise NotNeeded("this release has no wrapper for a router's gate")
    from vllm.model_executor.layers.fused_moe.router.gate_linear import GateLinear

    found = wrappers(_subclass(GateLinear, PLUGIN_MODULE))
    expect(found == wrappers(GateLinear), "a plugin's subclass of GateLinear gets no LoRA")


def probe_wrapper_of_a_model() -> None:
    """vLLM's list of wrappers holds this one only once the model is loaded."""
    if not has_module("vllm.models.inkling2.nvidia.lora"):
        raise NotNeeded("no model of this release has a wrapper of its own")
    from vllm.config.lora import LoRAConfig
    from vllm.models.inkling2.nvidia.lora import PACKED_MODULES_MAPPING, Inkling2QKVRWithLoRA

    layer = bare(_subclass(_layers()["MergedColumnParallelLinear"], PLUGIN_MODULE))
    packed = PACKED_MODULES_MAPPING["qkvr"]
    accepted = Inkling2QKVRWithLoRA.can_replace_layer(layer, LoRAConfig(), packed)
    expect(accepted, "Inkling2's wrapper refuses a plugin's subclass of its layer")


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
