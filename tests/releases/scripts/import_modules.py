"""Import the given modules, then say which failed, and which LoRA wrappers each layer gets."""

import importlib
import json
import sys

from forge_hpu.verify.probes._lora import wrappers
from vllm.model_executor.layers.linear import LinearBase
from vllm.model_executor.layers.vocab_parallel_embedding import VocabParallelEmbedding


def descendants(parent):
    for child in parent.__subclasses__():
        yield child
        yield from descendants(child)


errors = {}
for name in sys.argv[1:]:
    try:
        importlib.import_module(name)
    except Exception as error:
        errors[name] = repr(error)

layers = {VocabParallelEmbedding, *descendants(VocabParallelEmbedding), *descendants(LinearBase)}
chosen = {
    f"{layer.__module__}.{layer.__name__}": wrappers(layer, 1) + wrappers(layer, 2)
    for layer in layers
    if not getattr(layer, "__abstractmethods__", None)
}
triton = importlib.util.find_spec("triton") is not None
print("RESULT", json.dumps({"errors": errors, "wrappers": chosen, "triton": triton}))
