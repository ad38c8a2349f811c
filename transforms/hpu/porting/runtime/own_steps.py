"""The steps that the runner makes up by itself, to warm up or to keep pace with other ranks."""

from ...runtime.plugin.runner import Runner
from ...runtime.plugin.step import NewRequest, Step


class OwnSteps(Runner):
    def _execute_dummy_scenario(
        self, requests: list[NewRequest], scheduled_tokens: dict[str, int]
    ) -> None:
        step = Step(
            scheduled_new_reqs=requests,
            num_scheduled_tokens=scheduled_tokens,
            total_num_scheduled_tokens=sum(scheduled_tokens.values()),
        )
        self.execute_model(step, warmup_mode=True)
        self.sample_tokens(None)
        self.execute_model(Step(finished_req_ids={it.req_id for it in requests}), warmup_mode=True)
