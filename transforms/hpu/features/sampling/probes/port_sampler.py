"""A custom logits processor of the later form sees its request's tokens, and is obeyed."""

from typing import Any

import torch

from ....verify.probes import NotNeeded, expect
from ....verify.probes._scripted import scripted
from ....verify.probes._support import has_module


def probe() -> None:
    if has_module("vllm.v1.sample.sampler"):
        raise NotNeeded("vLLM has the sampler that the plugin's runner makes")
    from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

    class Adding(LogitsProcessor):  # type: ignore[misc]
        """Forces the sum of the last two tokens."""

        def __init__(self, vllm_config: Any, req_states: Any) -> None:
            self.tokens = req_states.all_token_ids

        def add_request(self, req_idx: int, sampling_params: Any) -> bool:
            return bool(sampling_params.extra_args)

        def apply(self, logits: torch.Tensor, ctx: Any) -> torch.Tensor:
            before = self.tokens.gpu[ctx.expanded_idx_mapping, ctx.pos - 1]
            return logits.scatter(1, (before + ctx.input_ids).long()[:, None], 99.0)

    with scripted(asynchronous=True, logits_processors=[Adding]) as script:
        script.add("adds", [1, 2], extra_args={"add": True})
        script.add("plain", [10, 20])
        script.step({"adds": 2, "plain": 2})
        script.decode("adds", "plain", steps=3)
    outputs = [it.output for it in script.requests.values()]
    expect(outputs == [[3, 5, 8, 13], [21, 22, 23, 24]], f"the requests got {outputs}")
