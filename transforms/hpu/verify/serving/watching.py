"""Note what the scheduler does with each request, as proof that the traffic did its job."""

import re
from typing import Any

from .engine import BLOCK
from .traffic import Answer


class Watcher:
    """Of one wave."""

    def __init__(self, scheduler: Any, count: int) -> None:
        self.answers = [Answer() for _ in range(count)]
        self._scheduler, self._batches = scheduler, 0
        self._last_batch: dict[str, int] = {}
        self._first_draft: dict[str, int] = {}

    def answer(self, request_id: str) -> Answer:
        """vLLM adds to both ends of the id that it was given."""
        return self.answers[int(re.findall(r"#(\d+)", request_id)[0])]

    def see(self, batch: Any, step: int) -> None:
        self._batches += bool(batch.num_scheduled_tokens)
        for name in batch.preempted_req_ids or ():
            self.answer(name).events.add("preempted")
            self._last_batch.pop(name, None)
        for jobs in getattr(batch.kv_connector_metadata, "metadata", [batch.kv_connector_metadata]):
            for job in getattr(jobs, "load_jobs", {}).values():
                self.answer(job.req_id).events.add("host hit")
        for name, count in batch.num_scheduled_tokens.items():
            answer, request = self.answer(name), self._scheduler.requests[name]
            end = request.num_computed_tokens
            start = end - count
            answer.steps.append(f"{step}:{start}+{count}")
            if end < request.num_prompt_tokens:
                answer.events.add("chunked")
            if start and name not in self._last_batch:
                answer.events.add("cache hit")
            if self._last_batch.get(name, self._batches) < self._batches - 1:
                answer.events.add("sat out")
            if start > self._first_draft.pop(name, start):
                answer.events.add("drafts accepted")
            if batch.scheduled_spec_decode_tokens.get(name):
                answer.events.add("drafts")
                self._first_draft[name] = start + 1
                if start // BLOCK != (end - 1) // BLOCK:
                    answer.events.add("drafts across blocks")
            self._last_batch[name] = self._batches

    def unfinished(self) -> str:
        return "; ".join(
            f"{name} is {request.status} with {request.num_computed_tokens} of "
            f"{request.num_tokens} tokens, last scheduled {self.answer(name).steps[-4:]}"
            for name, request in self._scheduler.requests.items()
        )
