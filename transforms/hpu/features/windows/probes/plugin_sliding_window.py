"""A token sees as many tokens as its window holds, in a later chunk and in a decode."""

from typing import Any

import torch

from ....verify.probes import expect
from ....verify.probes._scripted import BLOCK, scripted

_WINDOW = 100


def probe() -> None:
    from vllm_gaudi.v1.worker.hpu_model_runner import HPUAttentionMetadataProcessor

    layers = ["sliding_attention", "full_attention"]
    shape = {"sliding_window": _WINDOW, "layer_types": layers, "num_hidden_layers": 2}
    with scripted(asynchronous=False, hf_overrides=shape) as script:
        processor = HPUAttentionMetadataProcessor(script.runner.vllm_config)

        def seen(count: int, rows: int) -> Any:
            script.step({"long": count})
            metadata = script.passes[-1]
            return processor.process_metadata(metadata, rows, count, "hpu", torch.bfloat16)

        script.add("long", range(BLOCK + 10))
        script.step({"long": BLOCK})
        in_chunk = int((seen(10, 1).window_attn_bias[0, 0, 0] == 0).sum())
        in_decode = int((seen(1, 2).window_attn_bias == 0).sum())
    expect(in_chunk == _WINDOW, f"a chunk sees {in_chunk} tokens of a window of {_WINDOW}")
    expect(in_decode == _WINDOW, f"a decode sees {in_decode} tokens of a window of {_WINDOW}")
