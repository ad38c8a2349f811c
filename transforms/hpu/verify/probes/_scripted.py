"""The plugin's real worker, with a script for a scheduler and a formula for a model."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from ._support import worker_context

VOCAB_SIZE = 4096
BLOCK = 128
PAD_BLOCK = 99
NGRAMS = {"method": "ngram", "num_speculative_tokens": 3, "prompt_lookup_min": 1}
_DRAFTER = "vllm_gaudi.v1.worker.hpu_model_runner.NgramProposer"
_SETTINGS = {
    "skip_tokenizer_init": True,
    "max_model_len": 2 * BLOCK,
    "max_num_seqs": 8,
    "max_num_batched_tokens": 4 * BLOCK,
}


def logits_after(tokens: torch.Tensor) -> torch.Tensor:
    """The next id leads, then the one after it; so narrowly that a random draw seldom takes one."""
    ahead = (torch.arange(VOCAB_SIZE, device=tokens.device) - tokens.view(-1, 1)) % VOCAB_SIZE
    return 0.25 * (ahead == 1) + 0.125 * (ahead == 2)


@dataclass
class Request:
    prompt: list[int]
    params: Any
    blocks: list[int]
    adapter: Any = None
    pooling: Any = None
    is_new: bool = True
    computed: int = 0
    output: list[int] = field(default_factory=list)


class Script:
    def __init__(self, worker: Any) -> None:
        self.worker, self.runner, self.requests = worker, worker.model_runner, dict[str, Request]()
        self.passes: list[Any] = []  # the attention metadata of each forward pass
        self.runner.model = SimpleNamespace(forward=self.forward, compute_logits=logits_after)
        self.runner._PAD_BLOCK_ID = PAD_BLOCK
        # There are no buckets, but a decode batch always has some padding.
        buckets = self.runner.bucketing_manager
        buckets.initialized = False
        buckets.find_decode_bucket = lambda size, blocks, *_: (size + 1, 1, blocks)

    def add(self, id: str, prompt: Sequence[int], **settings: Any) -> Request:
        from vllm import SamplingParams

        params = SamplingParams(**{"temperature": 0, **settings})
        first = 1 + 2 * len(self.requests)
        self.requests[id] = Request(list(prompt), params, [first, first + 1])
        return self.requests[id]

    def plan(
        self,
        scheduled: Mapping[str, int],
        drafts: Mapping[str, list[int]] = {},
        resumed: Sequence[str] = (),
    ) -> Any:
        """What the scheduler sends to have so many tokens of each request computed."""
        from vllm.v1.core.sched.output import NewRequestData, SchedulerOutput

        work = SchedulerOutput.make_empty()
        work.num_scheduled_tokens, work.scheduled_spec_decode_tokens = dict(scheduled), dict(drafts)
        work.total_num_scheduled_tokens = sum(scheduled.values())
        cached = work.scheduled_cached_reqs
        # Later schedulers send a resumed request as a new one, and no tokens for a known one.
        as_new = not hasattr(cached, "resumed_req_ids")
        if not as_new:
            cached.resumed_req_ids = set(resumed)
        for id in scheduled:
            it = self.requests[id]
            if it.is_new or (as_new and id in resumed):
                it.is_new, blocks = False, ([*it.blocks],)
                new: Any = id, it.prompt, [], it.params, it.pooling, blocks, it.computed, it.adapter
                tokens = {"prefill_token_ids": it.prompt + it.output} if as_new else {}
                work.scheduled_new_reqs.append(NewRequestData(*new, **tokens))
                continue
            cached.req_ids.append(id)
            if not as_new:
                cached.all_token_ids[id] = it.prompt + it.output
            cached.new_block_ids.append((list(it.blocks),) if id in resumed else None)
            cached.num_computed_tokens.append(it.computed)
            cached.num_output_tokens.append(len(it.output))
        return work

    def step(
        self,
        scheduled: Mapping[str, int],
        drafts: Mapping[str, list[int]] = {},
        resumed: Sequence[str] = (),
        grammar: Any = None,
    ) -> Any:
        """Compute so many tokens of each request, drafts included. Gives the worker's output."""
        self.worker.execute_model(self.plan(scheduled, drafts, resumed))
        result = self.worker.sample_tokens(grammar)
        result = result.get_output() if hasattr(result, "get_output") else result
        for id, count in scheduled.items():
            it, tokens = self.requests[id], result.sampled_token_ids[result.req_ids.index(id)]
            it.computed += len(tokens) if id in drafts else count
            it.output += tokens
        return result

    def decode(self, *ids: str, steps: int = 1) -> None:
        for _ in range(steps):
            self.step(dict.fromkeys(ids, 1))

    def forward(self, input_ids: torch.Tensor, attn_metadata: Any, **_: Any) -> torch.Tensor:
        """A token is its own hidden state."""
        self.passes.append(attn_metadata)
        return input_ids[:, :, None]


@contextlib.contextmanager
def scripted(*, asynchronous: bool, drafts: bool = False, **settings: Any) -> Iterator[Script]:
    """With `drafts`, the script gives them: a real drafter takes seconds to compile."""
    with contextlib.ExitStack() as stack:
        if drafts:
            settings["speculative_config"] = dict(NGRAMS)
            idle: dict[str, Any] = {"__init__": lambda *_: None, "propose": lambda *_: []}
            stack.enter_context(mock.patch.multiple(_DRAFTER, **idle))
        yield Script(stack.enter_context(bare_worker(async_scheduling=asynchronous, **settings)))


@contextlib.contextmanager
def bare_worker(**settings: Any) -> Iterator[Any]:
    """A worker with a runner, but with no model and no cache. `settings` go to `EngineArgs`."""
    from transformers import LlamaConfig
    from vllm import EngineArgs
    from vllm_gaudi.v1.worker import hpu_worker

    with tempfile.TemporaryDirectory() as folder:
        sizes = {"vocab_size": VOCAB_SIZE, "num_hidden_layers": 1, "max_position_embeddings": 8192}
        LlamaConfig(architectures=["LlamaForCausalLM"], **sizes).save_pretrained(folder)
        config = EngineArgs(folder, **_SETTINGS | settings).create_engine_config()
    with worker_context(config), torch.device("cpu"):
        worker = hpu_worker.HPUWorker(config, local_rank=0, rank=0, distributed_init_method="")
        # As `init_device` does, which would also start the cards' communication.
        runner = getattr(hpu_worker, "ForgedRunner", None) or hpu_worker.HPUModelRunner
        worker.model_runner = runner(config)
        yield worker
