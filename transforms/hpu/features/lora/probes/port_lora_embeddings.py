"""Each token takes its embedding from its own adapter."""

from unittest import mock

import torch

from ....verify.probes import expect
from ....verify.probes._support import only_if_ported

VOCABULARY = 10


def probe() -> None:
    only_if_ported()
    from vllm.lora.layers import LoRAMapping
    from vllm_gaudi.lora.punica_wrapper.punica_hpu import PunicaWrapperHPU
    from vllm_gaudi.ops.hpu_lora import HPUVocabParallelEmbeddingWithLoRA as Layer

    # vLLM's own code fills the wrapper, since what it keeps there is what changes.
    wrapper = PunicaWrapperHPU(2, 2, "hpu")
    wrapper.update_metadata(LoRAMapping((7, 8), (7, 8)), [7, 8], 2, VOCABULARY)
    wrapper.add_lora_embedding = mock.Mock()
    rows = torch.arange(2.0 * VOCABULARY, device="hpu")[:, None]
    layer = mock.Mock(punica_wrapper=wrapper, lora_a_stacked_2d=rows)
    layer.base_layer.org_vocab_size = VOCABULARY
    layer.base_layer.forward.return_value = torch.zeros(2, 1, 1, device="hpu")
    Layer.forward(layer, torch.tensor([[3], [3]], device="hpu"))
    taken = wrapper.add_lora_embedding.call_args.args[1].flatten().tolist()
    expect(taken == [3, VOCABULARY + 3], f"two adapters' tokens take the rows {taken}")
