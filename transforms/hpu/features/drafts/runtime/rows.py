"""Intel's runner gives each draft token a row of the decode batch."""

from typing import Any

from ....runtime.plugin.configs import Config
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Step


class DraftRows(Runner):
    def __init__(self, vllm_config: Config, *args: Any, **kwargs: Any) -> None:
        if vllm_config.speculative_config:
            _share_blocks()
        super().__init__(vllm_config, *args, **kwargs)

    def _prepare_inputs(self, scheduler_output: Step, *args: Any, **kwargs: Any) -> object:
        """The runner writes the drafts only of the requests that were in the step before."""
        batch = self.input_batch
        for id, drafts in scheduler_output.scheduled_spec_decode_tokens.items():
            row = batch.req_id_to_index[id]
            start = batch.num_tokens_no_spec[row]
            batch.token_ids_cpu[row, start : start + len(drafts)] = drafts
        return super()._prepare_inputs(scheduler_output, *args, **kwargs)


def _share_blocks() -> None:
    """Contiguous paged attention gives a block to one row, but drafts make several rows of one."""
    from vllm_gaudi.extension.runtime import get_config

    if get_config().VLLM_CONTIGUOUS_PA:
        raise ValueError(
            "Speculative decoding gives wrong answers with contiguous paged attention on "
            "Gaudi. Unset VLLM_CONTIGUOUS_PA, or start without a speculative config."
        )
    get_config()._data["use_contiguous_pa"] = False
