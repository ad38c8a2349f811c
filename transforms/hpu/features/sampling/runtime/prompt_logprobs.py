"""prompt_logprobs, gathered chunk by chunk for each request, whether it is in the batch or not."""

from functools import cached_property

import numpy as np
import torch
from vllm.v1.outputs import LogprobsTensors
from vllm_gaudi.extension.ops import LoraMask

from ....runtime.plugin.requests import RequestState
from ....runtime.plugin.step import Step
from ....runtime.sampling.shapes import Array, guarded, padded, upload
from .drawn import Drawn
from .logprobs import Scores, Wanted
from .requests import count_of
from .runner import HasSampler
from .warm_up import MOST_LOGPROBS

# Positions are scored this many at a time, so that there is one shape and little memory.
PIECE = 128


class PromptLogprobs(HasSampler):
    @cached_property
    def _unfinished_scores(self) -> dict[str, Scores]:
        return {}

    def _update_states(self, scheduler_output: Step) -> bool:
        if self._unfinished_scores:
            starting = (request.req_id for request in scheduler_output.scheduled_new_reqs)
            for id in (*scheduler_output.finished_req_ids, *starting):
                self._unfinished_scores.pop(id, None)
        return super()._update_states(scheduler_output)

    def _score_prompts(
        self, step: Step, request_ids: list[str], hidden_states: torch.Tensor
    ) -> dict[str, LogprobsTensors]:
        """Score one batch of prefills, and give the prompts that it finishes."""
        finished, offset = {}, 0
        for id in request_ids:
            request, scheduled = self.requests[id], step.num_scheduled_tokens[id]
            wanted = request.sampling_params.prompt_logprobs
            # A request that has an output is computed again after a preemption, and was answered.
            if wanted is not None and not request.output_token_ids:
                count, length = (
                    count_of(wanted, self.input_batch.vocab_size),
                    len(request.prompt_token_ids),
                )
                scores = self._unfinished_scores.pop(id, None) or _blank(length - 1, count)
                self._score_chunk(scores, request, scheduled, hidden_states, offset)
                if request.num_computed_tokens + scheduled < length:
                    self._unfinished_scores[id] = scores
                else:
                    finished[id] = LogprobsTensors(*map(_as_tensor, scores))
            # Merged prompts lie end to end. Otherwise each has a padded row.
            offset += scheduled if self.use_merged_prefill else hidden_states.shape[-2]
        return finished

    def _score_chunk(
        self,
        scores: Scores,
        request: RequestState,
        scheduled: int,
        hidden_states: torch.Tensor,
        offset: int,
    ) -> None:
        start = request.num_computed_tokens
        adapter = request.lora_request.lora_int_id if request.lora_request else 0
        targets = np.array(request.prompt_token_ids[start + 1 : start + 1 + scheduled])
        wanted = Wanted(scores.ids.shape[1] - 1)
        for at in range(0, len(targets), PIECE):
            tokens = targets[at : at + PIECE]
            piece = self._score_piece(hidden_states, offset + at, tokens, adapter, wanted)
            for whole, part in zip(scores, piece.read_scores(), strict=True):
                whole[start + at : start + at + len(tokens)] = part[: len(tokens)]

    def _score_piece(
        self, hidden_states: torch.Tensor, first: int, tokens: Array, adapter: int, wanted: Wanted
    ) -> Drawn:
        both = padded(np.stack((first + np.arange(len(tokens)), tokens), 1), PIECE).T
        rows, own = upload(both, hidden_states.device).unbind()
        if self.lora_config:
            LoraMask.setLoraMask(self.create_lora_mask(rows[:, None], [adapter] * PIECE, False)[1])
        states = hidden_states.view(-1, hidden_states.shape[-1]).index_select(0, rows)
        logits = guarded(self.model.compute_logits)(states)
        return Drawn(own, wanted, self.sampling.sampler.scores(logits))

    def _warm_up_prompt_scores(self) -> None:
        for size in {rows * length for rows, length, _ in self.bucketing_manager.prompt_buckets}:
            states = torch.zeros(size, self.hidden_size, dtype=self.dtype, device=self.device)
            for count in (1, MOST_LOGPROBS):
                self._score_piece(states, 0, np.zeros(1, np.int64), 0, Wanted(count))


def _blank(length: int, count: int) -> Scores:
    shape = length, 1 + count
    return Scores(
        np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(length, np.int32)
    )


def _as_tensor(array: Array) -> torch.Tensor:
    """NumPy gives an empty array strides that vLLM cannot send to another process."""
    return torch.from_numpy(array).clone(memory_format=torch.contiguous_format)
