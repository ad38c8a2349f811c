"""The plugin's real model runner, with a script for a scheduler and a formula for a model."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import torch

from ._support import worker_context

VOCAB_SIZE = 4096
BLOCK = 128
PAD_BLOCK = 99


def logits_after(tokens: torch.Tensor) -> torch.Tensor:
    """The next id leads, then the one after it; so narrowly that a random draw seldom takes one."""
    ahead = (torch.arange(VOCAB_SIZE, device=tokens.device) - tokens.view(-1, 1)) % VOCAB_SIZE
    return 0.25 * (ahead == 1) + 0.125 * (ahead == 2)


@dataclass
class Request:
    prompt: list[int]
    params: Any
    blocks: list[int]
    computed: int = 0
    output: list[int] = field(default_factory=list)


class Script:
    def __init__(self, runner: Any) -> None:
        self.runner, self.requests = runner, dict[str, Request]()
        self.passes: list[Any] = []  # the attention metadata of each forward pass
        runner._execute_model_generic = self._forward
        runner.model = SimpleNamespace(compute_logits=logits_after)
        runner._PAD_BLOCK_ID = PAD_BLOCK
        # There are no buckets, but a decode batch always has some padding.
        runner.bucketing_manager.initialized = False
        runner.bucketing_manager.find_decode_bucket = lambda size, blocks, *_: (size + 1, 1, blocks)

    def add(self, id: str, prompt: Sequence[int], **settings: Any) -> Any:
        from vllm import SamplingParams

        params = SamplingParams(**{"temperature": 0, **settings})
        first = 1 + 2 * len(self.requests)
        self.requests[id] = Request(list(prompt), params, [first, first + 1])
        return params

    def step(
        self,
        scheduled: Mapping[str, int],
        drafts: Mapping[str, list[int]] = {},
        resumed: Sequence[str] = (),
        grammar: Any = None,
    ) -> Any:
        """Compute so many tokens of each request, drafts included. Gives the runner's output."""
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
            if id not in self.runner.requests or (as_new and id in resumed):
                new: Any = id, it.prompt, [], it.params, None, ([*it.blocks],), it.computed, None
                work.scheduled_new_reqs.append(
                    NewRequestData(*new, *[it.prompt + it.output] * as_new)
                )
                continue
            cached.req_ids.append(id)
            if not as_new:
                cached.all_token_ids[id] = it.prompt + it.output
            cached.new_block_ids.append((list(it.blocks),) if id in resumed else None)
            cached.num_computed_tokens.append(it.computed)
            cached.num_output_tokens.append(len(it.output))

        self.runner.execute_model(work)
        result = self.runner.sample_tokens(grammar)
        result = result.get_output() if hasattr(result, "get_output") else result
        for id, count in scheduled.items():
            it, tokens = self.requests[id], result.sampled_token_ids[result.req_ids.index(id)]
            it.computed += len(tokens) if id in drafts else count
            it.output += tokens
        return result

    def decode(self, *ids: str, steps: int = 1) -> None:
        for _ in range(steps):
            self.step(dict.fromkeys(ids, 1))

    def allow_drafts(self) -> None:
        """Without a drafter, which takes seconds to compile. The script gives the drafts."""
        from vllm_gaudi.v1.worker.hpu_model_runner import RejectionSampler

        runner = self.runner
        runner.speculative_config = runner.vllm_config.speculative_config = SimpleNamespace()
        runner.propose_draft_token_ids = lambda *_: None
        runner.rejection_sampler = RejectionSampler(runner.sampler)

    def _forward(
        self, tokens: torch.Tensor, _: Any, metadata: Any, rows: Any, *__: Any, **___: Any
    ) -> tuple[Any, ...]:
        self.passes.append(metadata)
        return tokens[:, :, None], None, None, logits_after(tokens.flatten()[rows])


@contextlib.contextmanager
def scripted(*, asynchronous: bool, **model_settings: Any) -> Iterator[Script]:
    from transformers import LlamaConfig
    from vllm.config import ModelConfig, SchedulerConfig
    from vllm_gaudi.v1.worker.hpu_model_runner import HPUModelRunner

    with tempfile.TemporaryDirectory() as folder:
        sizes = {"vocab_size": VOCAB_SIZE, "num_hidden_layers": 1}
        LlamaConfig(architectures=["LlamaForCausalLM"], **sizes).save_pretrained(folder)
        model = ModelConfig(
            folder, skip_tokenizer_init=True, max_model_len=2 * BLOCK, **model_settings
        )
    scheduler = SchedulerConfig(
        max_model_len=2 * BLOCK,
        is_encoder_decoder=False,
        max_num_seqs=8,
        max_num_batched_tokens=4 * BLOCK,
        async_scheduling=asynchronous,
    )
    context = worker_context(model_config=model, scheduler_config=scheduler)
    with context as config, torch.device("cpu"):
        yield Script(HPUModelRunner(config))
