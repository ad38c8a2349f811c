"""With chunked row-parallel layers, the plugin loads, and LoRA applies to those layers."""

from ....verify.probes import expect
from ....verify.probes._lora import wrap, wrappers
from ....verify.probes._support import worker_context

VARIABLES = {"VLLM_ROW_PARALLEL_CHUNKS": "2"}


def probe() -> None:
    from vllm.model_executor.layers.linear import RowParallelLinear

    with worker_context():
        layer = RowParallelLinear(16, 8)
        expect(getattr(layer, "num_chunks", None) == 2, "the plugin's chunked layer is not in use")
        expect(wrap(layer) is not layer, "the chunked layer gets no LoRA")
    expect(all(wrappers(type(layer))), "the chunked layer gets no fully sharded LoRA")
