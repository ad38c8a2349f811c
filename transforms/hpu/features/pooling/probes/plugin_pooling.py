"""An embedder's prompt in two chunks: the second reads the first's block, and gives the output."""

from typing import Any
from unittest import mock

import torch

from ....verify.probes import expect
from ....verify.probes._scripted import scripted


def probe() -> None:
    from vllm import PoolingParams
    from vllm.forward_context import get_forward_context

    passes = []

    def forward(input_ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        passes.append(get_forward_context().attn_metadata)
        return torch.stack([input_ids, positions], dim=-1).float()

    def last_token(hidden_states: torch.Tensor, pooling_metadata: Any) -> torch.Tensor:
        return hidden_states[pooling_metadata.pooling_cursor.last_token_indices_gpu]

    with scripted(asynchronous=False, runner="pooling") as script:
        runner = script.runner
        runner.model.forward, runner.model.pooler = forward, mock.Mock(side_effect=last_token)
        runner.is_causal = True  # as loading a decoder finds
        runner.bucketing_manager.find_prompt_bucket = lambda rows, _, blocks: (rows, 8, blocks)
        text = script.add("text", [11, 12, 13, 14, 15])
        text.params, text.pooling, text.blocks = None, PoolingParams(task="embed"), [7]

        [first] = script.worker.execute_model(script.plan({"text": 3})).pooler_output
        expect(first is None, "a prompt is pooled after its first chunk")
        text.computed = 3
        [second] = script.worker.execute_model(script.plan({"text": 2})).pooler_output
    expect(second.tolist() == [15, 4], "the output is not that of the prompt's last token")
    expect(passes[1].block_list.tolist() == [7], "the second chunk does not see the first")
