"""An embedder's prompt in two chunks: the second reads the first's block, and gives the output."""

from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from . import expect
from ._stand_in import bare_runner
from ._support import worker_context

_PROMPT = [11, 12, 13, 14, 15]


def probe() -> None:
    from vllm import PoolingParams
    from vllm.forward_context import get_forward_context
    from vllm.v1.pool.metadata import PoolingStates

    passes = []

    def forward(input_ids: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        passes.append(get_forward_context().attn_metadata)
        return torch.stack([input_ids, positions], dim=-1).float()

    def last_token(hidden_states: torch.Tensor, pooling_metadata: Any) -> torch.Tensor:
        return hidden_states[pooling_metadata.pooling_cursor.last_token_indices_gpu]

    request = SimpleNamespace(
        req_id="text",
        prompt_token_ids=_PROMPT,
        block_ids=[[7]],
        pooling_params=PoolingParams(task="embed"),
        pooling_states=PoolingStates(),
    )
    with worker_context() as config, torch.device("cpu"):
        runner = _runner(config, request, SimpleNamespace(forward=forward, pooler=last_token))
        first = _step(runner, request, range(3))
        expect(first is None, "a prompt is pooled after its first chunk")
        second = _step(runner, request, range(3, 5))
    expect(second.tolist() == [15, 4], "the output is not that of the prompt's last token")
    expect(passes[1].block_list.tolist() == [7], "the second chunk does not see the first")


def _runner(config: Any, request: Any, model: Any) -> Any:
    batch = SimpleNamespace(
        req_ids=["text"],
        num_reqs=1,
        req_id_to_index={"text": 0},
        pooling_params={"text": request.pooling_params},
        pooling_states={"text": request.pooling_states},
    )
    return bare_runner(
        vllm_config=config,
        model=model,
        requests={"text": request},
        input_batch=batch,
        is_pooling_model=True,
        is_causal=True,
        unified_attn=False,
        prefill_use_fusedsdpa=True,
        dtype=torch.bfloat16,
        block_size=128,
        max_model_len=128,
        run_defragmenter=mock.Mock(),
        _update_states=mock.Mock(),
        _forge_sampler=mock.MagicMock(),  # pooling samples nothing
        _get_prompt_bucketing_fn=lambda: lambda lengths, blocks: (1, 8, blocks[0]),
    )


def _step(runner: Any, request: Any, positions: range) -> Any:
    request.num_computed_tokens = positions.start
    runner.input_batch.num_computed_tokens_cpu = [positions.start]
    plan = SimpleNamespace(
        num_scheduled_tokens={"text": len(positions)},
        total_num_scheduled_tokens=len(positions),
        finished_req_ids=set(),
        scheduled_new_reqs=[] if positions.start else [request],
    )
    return runner.execute_model(plan).pooler_output[0]
