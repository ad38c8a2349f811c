"""Each token takes its embedding from its own adapter."""

from unittest import mock

import torch

from ....verify.probes import expect
from ....verify.probes._support import only_if_ported

VOCABULARY = 10


def probe() -> None:
    only_if_ported()
    from vllm.lora.punica_wrapper.punica_base import PunicaWrapperBase
    from vllm_gaudi.ops.hpu_lora import HPUVocabParallelEmbeddingWithLoRA as Layer

    wrapper = mock.Mock()
    PunicaWrapperBase.__init__(wrapper, 2, 2, "hpu")
    wrapper._embeddings_indices[..., :] = torch.tensor([0, VOCABULARY])
    rows = torch.arange(2.0 * VOCABULARY, device="hpu")[:, None]
    layer = mock.Mock(punica_wrapper=wrapper, lora_a_stacked_2d=rows)
    layer.base_layer.forward.return_value = torch.zeros(2, 1, 1, device="hpu")
    Layer.forward(layer, torch.tensor([[3], [3]], device="hpu"))
    taken = wrapper.add_lora_embedding.call_args.args[1].flatten().tolist()
    expect(taken == [3, VOCABULARY + 3], f"two adapters' tokens take the rows {taken}")
