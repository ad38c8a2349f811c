"""Let the head follow each pass of the model, and then guess a few tokens ahead.

At each position it reads the model's state, and the token that came next. It has a cache of its
own, in the same blocks.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ....runtime.plugin import passes
from ....runtime.plugin.parts import Prompts
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Step
from ....runtime.sampling.shapes import Array
from .head import Head


class _Pass(NamedTuple):
    tokens: Tensor
    metadata: object
    states: Tensor


class HeadDrafts(Runner):
    def sample_tokens(self, grammar_output: Any, /) -> Any:
        self._prompt_batches: list[list[str]] = []
        self._passes: list[_Pass] = []
        return super().sample_tokens(grammar_output)

    def _form_prefill_batch(self, contents: Prompts) -> object:
        if self._head and contents.req_ids:
            self._prompt_batches.append(contents.req_ids)
        return super()._form_prefill_batch(contents)

    def _execute_model_generic(
        self, token_ids: Tensor, position_ids: Tensor, attn_metadata: object, *args: Any, **kw: Any
    ) -> Any:
        results = super()._execute_model_generic(
            token_ids, position_ids, attn_metadata, *args, **kw
        )
        if self._head:
            self._passes.append(_Pass(token_ids, attn_metadata, self._head.reads(*results[:2])))
        return results

    def propose_draft_token_ids(
        self, scheduler_output: Step, sampled_token_ids: list[list[int]], *args: Any
    ) -> list[list[int]]:
        """For each row of the batch. A prompt that goes on gets none."""
        if not self._head:
            return super().propose_draft_token_ids(scheduler_output, sampled_token_ids, *args)
        batch, prompts = self.input_batch, self._prompt_batches
        decodes = batch.req_ids[: len(batch.req_ids) - sum(map(len, prompts))]
        groups = [*((ids, True) for ids in prompts), *[(decodes, False)] * bool(decodes)]
        guesses = [
            self._follow(self._head, scheduler_output, done, ids, is_prompt)
            for done, (ids, is_prompt) in zip(self._passes, groups, strict=True)
        ]
        self._passes.clear()
        rows = [batch.req_id_to_index[id] for ids, _ in groups for id in ids]
        drafts: list[list[int]] = [[] for _ in rows]
        if ready := [at for at, row in enumerate(rows) if sampled_token_ids[row]]:
            chosen = self._upload(ready)
            tokens, states = (
                torch.cat(it).index_select(0, chosen) for it in zip(*guesses, strict=True)
            )
            rows = [rows[at] for at in ready]
            for row, own in zip(rows, self._go_on(self._head, rows, tokens, states), strict=True):
                drafts[row] = own
        return drafts

    @property
    def _head(self) -> Head | None:
        drafter = getattr(self, "drafter", None)
        return drafter if isinstance(drafter, Head) else None

    def _follow(
        self, head: Head, step: Step, done: _Pass, ids: list[str], is_prompt: bool
    ) -> tuple[Tensor, Tensor]:
        batch, scheduled = self.input_batch, step.num_scheduled_tokens
        tokens, positions = np.zeros((2, done.tokens.numel()), np.int32)
        lasts = []
        for id, start in passes.starts(done.tokens, ids, is_prompt, scheduled).items():
            row = batch.req_id_to_index[id]
            first, known = batch.num_computed_tokens_cpu[row], batch.num_tokens_no_spec[row]
            # What follows a rejected draft is left out.
            following = batch.token_ids_cpu[row, first + 1 : known][: scheduled[id]]
            tokens[start : start + len(following)] = following
            positions[start : start + len(following)] = first + np.arange(len(following))
            lasts.append(start + len(following) - 1)
        tokens[tokens >= batch.vocab_size] = 0  # an image's placeholders
        inputs, places = self._upload(np.stack([tokens, positions])).view(2, *done.tokens.shape)
        return head.guess(inputs, places, done.states, done.metadata, self._upload(lasts))

    def _go_on(
        self, head: Head, rows: list[int], tokens: Tensor, states: Tensor
    ) -> list[list[int]]:
        batch, count, guessed = self.input_batch, len(rows), [tokens]
        table = batch.block_table[0].get_cpu_tensor()[rows]
        # Guesses past a request's last slot are cut off by the scheduler, and must stay in it.
        blocks = [len(self.requests[batch.req_ids[row]].block_ids[0]) for row in rows]
        last = np.minimum(np.array(blocks) * self.block_size, self.max_model_len) - 1
        assert self.vllm_config.speculative_config
        for ahead in range(self.vllm_config.speculative_config.num_speculative_tokens - 1):
            at = np.minimum(batch.num_tokens_no_spec[rows] - 1 + ahead, last)
            self.positions_cpu[:count] = torch.from_numpy(at)
            inputs = self._create_decode_input_data(count, [1] * count, at, table)
            padding = 0, 0, 0, len(inputs.token_ids) - count
            tokens, positions, states = (
                torch.nn.functional.pad(it, padding)
                for it in (tokens[:, None], self._upload(at)[:, None], states)
            )
            own = self._upload(range(count))
            tokens, states = head.guess(tokens, positions, states, inputs.attn_metadata, own)
            guessed.append(tokens)
        drafts: list[list[int]] = torch.stack(guessed, 1).tolist()
        return drafts

    def _upload(self, numbers: Sequence[int] | Array) -> Tensor:
        on_host = torch.tensor(numbers, dtype=torch.int32, device="cpu")
        return on_host.to(self.device, non_blocking=True)
