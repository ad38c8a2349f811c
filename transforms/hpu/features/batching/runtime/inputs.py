"""The input tokens of requests that decode."""

from collections.abc import Sequence

import torch

from ....runtime.plugin.parts import Decodes
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Step
from ....runtime.sampling.shapes import Array


class KnownTokens(Runner):
    """Under async scheduling the device knows only the last tokens of the step before."""

    def _create_decode_input_data(
        self,
        num_decodes: int,
        num_scheduled_tokens: Sequence[int],
        context_lens: Array,
        block_table_cpu_tensor: torch.Tensor,
        scheduler_output: Step | None = None,
    ) -> Decodes:
        if self.use_async_scheduling and scheduler_output is not None:
            on_device = self.input_batch.prev_req_id_to_index or {}
            if not on_device.keys() >= set(self.input_batch.req_ids[:num_decodes]):
                # A copy, since the next step may write to the buffer before this one is read.
                self.input_ids_hpu.copy_(self.input_ids_cpu.clone(), non_blocking=True)
        return super()._create_decode_input_data(
            num_decodes,
            num_scheduled_tokens,
            context_lens,
            block_table_cpu_tensor,
            scheduler_output,
        )
