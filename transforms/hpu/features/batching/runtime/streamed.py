"""Each further part of a streamed prompt comes as a new request with the same id."""

from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Step


class StreamedInput(Runner):
    def _update_states(self, scheduler_output: Step) -> bool:
        """Such a request gives up its old row first."""
        batch = self.input_batch
        rows = (batch.remove_request(it.req_id) for it in scheduler_output.scheduled_new_reqs)
        if gaps := [row for row in rows if row is not None]:
            batch.condense(sorted(gaps, reverse=True))
        return super()._update_states(scheduler_output)
