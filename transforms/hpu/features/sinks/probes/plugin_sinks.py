"""A decode over two blocks gives a sink its weight once."""

import torch

from ....verify.probes import expect
from ....verify.probes._scripted import bare_worker

_BLOCKS, _SLOTS = 2, 4


def probe() -> None:
    from vllm_gaudi.extension.ops import pipelined_pa

    # All scores are equal, the sink's too, and every value is one.
    with bare_worker(), torch.device("hpu"):
        scores, bias = torch.zeros(_BLOCKS, 1, 1, _SLOTS), torch.zeros(_BLOCKS, 1, 1, _SLOTS)
        values, sink = torch.ones(_BLOCKS, 1, _SLOTS, 1), torch.zeros(_BLOCKS, 1, 1, 1)
        rows, mapping = torch.zeros(_BLOCKS, dtype=torch.int32), torch.ones(_BLOCKS, 1)
        parts = pipelined_pa(scores, values, bias, rows, mapping, sink, 1, *[torch.matmul] * 3)
    sinks = _BLOCKS * _SLOTS * (1 / float(parts.sum()) - 1)
    expect(
        abs(sinks - 1) < 0.1, f"a decode over {_BLOCKS} blocks counts the sink {sinks:.1f} times"
    )
