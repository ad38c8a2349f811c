"""The runner samples through forge's sampler, which also has grammars, drafts and logprobs."""

from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

import habana_frameworks.torch as htorch
import torch
from vllm_gaudi.extension.ops import LoraMask

from ....porting.runtime.grammars import masks_by_request
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Answer, Step
from . import custom
from .draws import Method
from .output_rules import Markers
from .settings import Options
from .steps import REJECTED, StepSampler, logprobs_of
from .warm_up import warm_up

if TYPE_CHECKING:
    from vllm.config import ReasoningConfig
    from vllm.v1.core.sched.output import GrammarOutput
    from vllm.v1.outputs import AsyncModelRunnerOutput, LogprobsLists


class HasSampler(Runner):
    """What the behaviours of this feature share. Each may override a part of the set-up."""

    fast_methods: Sequence[Method] = ()
    sampler_backend: str | None = None

    @cached_property
    def sampling(self) -> StepSampler:
        """Made at its first use, when the runner has its batch and has been compiled."""
        model = self.vllm_config.model_config
        options = Options(
            device=torch.device(self.device),
            vocab_size=self.input_batch.vocab_size,
            max_requests=self.input_batch.max_num_reqs,
            seed=model.seed or 0,
            logprobs_mode=model.logprobs_mode,
            backend=self.sampler_backend,
            fast_methods=self.fast_methods,
            markers=_markers(getattr(self.vllm_config, "reasoning_config", None)),
            processors=self._custom_processors(),
        )
        return StepSampler(options, self.requests)

    def _logprobs(self) -> "LogprobsLists | None":
        return logprobs_of(self.sampling.calls, self.input_batch.req_id_to_index)

    def _warm_up_prompt_scores(self) -> None:
        """Intel's own way to score a prompt has no warm-up."""

    def _custom_processors(self) -> custom.Pool | None:
        loaded = self.input_batch.logitsprocs.all
        classes = [type(it) for it in loaded if not type(it).__module__.startswith("vllm.")]
        device = torch.device(self.device)
        return custom.Pool(classes, self.vllm_config, device) if classes else None


class Sampling(HasSampler):
    def execute_model(self, scheduler_output: Step, warmup_mode: bool = False) -> Answer | None:
        self.sampling.forget(scheduler_output)
        return super().execute_model(scheduler_output, warmup_mode)

    def sample_tokens(
        self, grammar_output: "GrammarOutput | None"
    ) -> "Answer | AsyncModelRunnerOutput | None":
        if step := self.scheduler_output:
            self.sampling.begin(step, masks_by_request(grammar_output, step))
        return super().sample_tokens(grammar_output)

    @torch.inference_mode()
    def warmup_sampler(self) -> None:
        sizes = {rows for rows, _, _ in self.bucketing_manager.decode_buckets if rows}
        sizes |= set(range(1, self.max_prefill_batch_size + 1))
        batches = map(self._blank_logits, sorted(sizes))
        warm_up(self.sampling.sampler.options, batches, self.max_model_len)
        self._warm_up_prompt_scores()

    def _compile_sampler(self) -> None:
        self.sampler_backend = "hpu_backend"

    def _sample(self, logits: torch.Tensor, request_ids: list[str]) -> torch.Tensor:
        unfinished = self.invalid_req_indices if self.use_async_scheduling else ()
        htorch.core.mark_step()
        tokens = self.sampling.sample(logits, request_ids, self.input_batch, unfinished)
        htorch.core.mark_step()
        return tokens

    def _accepted(self, tokens: torch.Tensor) -> list[list[int]]:
        rows = tokens.view(len(tokens), -1).tolist()
        return [[token for token in row if token != REJECTED] for row in rows]

    def _blank_logits(self, rows: int) -> torch.Tensor:
        hidden = torch.zeros(rows, self.hidden_size, dtype=self.dtype, device=self.device)
        if self.lora_config:
            LoraMask.setLoraMask(self.create_lora_mask(hidden, [], False)[1])
        return self.model.compute_logits(hidden)


def _markers(reasoning: "ReasoningConfig | None") -> Markers | None:
    if not (
        reasoning and reasoning.reasoning_start_token_ids and reasoning.reasoning_end_token_ids
    ):
        return None
    end = reasoning.reasoning_end_token_ids
    natural_end = getattr(reasoning, "natural_reasoning_end_token_ids", None)
    # This module counts from the first start. The kernel that replaced it counts from the last.
    restarts = not find_spec("vllm.v1.sample.thinking_budget_state")
    return Markers(reasoning.reasoning_start_token_ids, end, natural_end or end, restarts)
