"""Tell a KV connector of every step, and the scheduler of all that the connector has done."""

from typing import Any

import torch
from vllm.distributed.kv_transfer import get_kv_transfer_group, has_kv_transfer_group
from vllm.forward_context import get_forward_context, set_forward_context
from vllm.v1.outputs import KVConnectorOutput

from ....runtime.plugin.configs import Config
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Answer, Step

Ids = set[str] | None


class Transfers(Runner):
    def __init__(self, vllm_config: Config, *args: Any, **kwargs: Any) -> None:
        if vllm_config.kv_transfer_config:
            from vllm_gaudi.extension.runtime import get_config

            get_config()._data["defrag"] = False  # a connector knows a block only by its number
        super().__init__(vllm_config, *args, **kwargs)

    @torch.inference_mode()
    def execute_model(self, scheduler_output: Step, warmup_mode: bool = False) -> Answer | None:
        if warmup_mode or not has_kv_transfer_group():
            return super().execute_model(scheduler_output, warmup_mode)
        # This step may write to blocks that have not been saved yet.
        connector = get_kv_transfer_group()
        connector.handle_preemptions(scheduler_output.kv_connector_metadata)
        answer = super().execute_model(scheduler_output, warmup_mode)
        if scheduler_output.total_num_scheduled_tokens:
            return answer
        connector.bind_connector_metadata(scheduler_output.kv_connector_metadata)
        with set_forward_context(None, self.vllm_config):
            connector.start_load_kv(get_forward_context())
        done = self._report(*self._finished_transfers(scheduler_output))
        return Answer([], {}, kv_connector_output=done)

    def _finished_transfers(self, scheduler_output: Step) -> tuple[Ids, Ids]:
        """A later vLLM also tells which requests have not got their blocks."""
        if not has_kv_transfer_group():
            return None, None
        if not hasattr(connector := get_kv_transfer_group(), "get_transfer_results"):
            sent, received = connector.get_finished(scheduler_output.finished_req_ids)
            return sent, received
        results = connector.get_transfer_results(scheduler_output.finished_req_ids)
        self._failures = {"failed_recving": results.failed_recving}
        return results.finished_sending, results.finished_recving

    def _report(self, sent: Ids, received: Ids) -> KVConnectorOutput:
        failures = vars(self).pop("_failures", {})
        output = KVConnectorOutput(finished_sending=sent, finished_recving=received, **failures)
        if has_kv_transfer_group() and (it := get_kv_transfer_group()).has_connector_metadata():
            output.invalid_block_ids = it.get_block_ids_with_load_errors()
            output.kv_connector_stats = it.get_kv_connector_stats()
            output.kv_cache_events = it.get_kv_connector_kv_cache_events()
            output.kv_connector_worker_meta = it.build_connector_worker_meta()
            it.clear_connector_metadata()
        return output
