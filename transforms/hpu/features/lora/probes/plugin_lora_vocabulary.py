"""An adapter's logits are added although the output layer is padded."""

import torch

from ....verify.probes import expect


def probe() -> None:
    from vllm_gaudi.extension.ops import LoraMask
    from vllm_gaudi.lora.punica_wrapper.punica_hpu import PunicaWrapperHPU

    with torch.device("hpu"):
        logits, hidden = torch.zeros(1, 64), torch.ones(1, 4)
        down, up = torch.ones(1, 1, 2, 4), torch.ones(1, 1, 50, 2)
        LoraMask.setLoraMask(torch.ones(1, 2))
    PunicaWrapperHPU.add_lora_logits(None, logits, hidden, down, up, 1.0)
    expect(logits[0].tolist() == [8] * 50 + [0] * 14, "an adapter's logits are not added")
