"""Most steps have no prompt. Then there is no need to ask each request whether it is one."""

from vllm_gaudi.v1.worker.hpu_model_runner import PromptDecodeInfo

from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Step


class OnlyDecodes(Runner):
    _is_steady = False

    def _ensure_decodes_first(self, scheduler_output: Step) -> None:
        batch = self.input_batch
        count = len(batch.req_ids)
        self._is_steady = scheduler_output.total_num_scheduled_tokens == count and bool(
            (batch.num_computed_tokens_cpu[:count] >= batch.num_prompt_tokens[:count]).all()
        )
        if not self._is_steady:
            super()._ensure_decodes_first(scheduler_output)

    def _get_prompts_and_decodes(self, scheduler_output: Step) -> object:
        """Intel's method also keeps books for a KV connector and for the profiler."""
        if not self._is_steady or scheduler_output.kv_connector_metadata or self.profiler.enabled:
            return super()._get_prompts_and_decodes(scheduler_output)
        return PromptDecodeInfo([], self.input_batch.req_ids.copy(), [])
