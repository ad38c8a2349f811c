"""The runner's answer, as this release of vLLM takes it."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from vllm.v1.outputs import AsyncModelRunnerOutput, ModelRunnerOutput

from ...runtime.plugin.step import Answer

if TYPE_CHECKING:
    from vllm.v1.outputs import KVConnectorOutput


def for_vllm(answer: Answer) -> ModelRunnerOutput:
    fields = dict(vars(answer))
    if "req_id_to_index" not in ModelRunnerOutput.__dataclass_fields__:
        # The order of the ids has become the index.
        index = fields.pop("req_id_to_index")
        fields["req_ids"] = sorted(index, key=index.get)
    return ModelRunnerOutput(**fields)


class Awaited(AsyncModelRunnerOutput):  # type: ignore[misc]
    """An answer whose tokens are on their way to the host. Any thread may wait for it."""

    def __init__(
        self, pending: AsyncModelRunnerOutput, on_arrival: Callable[[Answer], None]
    ) -> None:
        self._pending, self._on_arrival = pending, on_arrival
        self._output: ModelRunnerOutput | None = None
        self._lock = threading.Lock()

    def get_output(self) -> ModelRunnerOutput:
        with self._lock:
            if self._output is None:
                answer = self._pending.get_output()
                self._on_arrival(answer)
                self._output = for_vllm(answer)
            return self._output

    def get_kv_connector_output(self) -> "KVConnectorOutput | None":
        return self._pending.get_kv_connector_output()
