"""With streamed input, a request comes again as a new one while it is still in the batch."""

import ast

from forge import Context, Example, Transform

from ..rules.runner import BATCH, RUNNER_FILE

_LEAVE_THE_BATCH = """
if $name in self.input_batch.req_id_to_index:
    $free_rows.append(self.input_batch.remove_request($name))
"""


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    update = file.function("HPUModelRunner._update_states")
    created = file.one("self.requests[$name] = CachedRequestState($*_)", update)
    loop = file.enclosing(created.node, ast.For)
    if loop is None or not file.find("$_.scheduled_new_reqs", loop.iter):
        raise file.drift(created.node, "a loop over the new requests")
    for check in file.find("$name in $_", loop, name=created["name"]):
        raise file.drift(check.node, "a runner that takes every new request for unknown")
    free_rows = file.one("self.input_batch.condense($rows)", update)["rows"]
    created.insert_before(_LEAVE_THE_BATCH, free_rows=free_rows)
    context.needs(BATCH, "req_id_to_index", "remove_request(self,req_id)")


TRANSFORM = Transform(
    id="plugin-streamed-input",
    summary="Continue a request whose prompt is streamed in parts",
    fault="`AsyncLLM.generate` with a generator of `StreamingInput` ends the engine.",
    why=(
        "The scheduler sends each further part as a new request with the same id. The runner adds "
        "it to the batch a second time."
    ),
    change="The request gives up its old row first.",
    retire="When the plugin's runner knows a request that comes again.",
    example=Example(
        path=RUNNER_FILE,
        before="""
            class HPUModelRunner:
                def _update_states(self, plan, gaps):
                    for new in plan.scheduled_new_reqs:
                        self.requests[new.id] = CachedRequestState(new)
                    self.input_batch.condense(gaps)
        """,
        after="""
            class HPUModelRunner:
                def _update_states(self, plan, gaps):
                    for new in plan.scheduled_new_reqs:
                        if new.id in self.input_batch.req_id_to_index:
                            gaps.append(self.input_batch.remove_request(new.id))
                        self.requests[new.id] = CachedRequestState(new)
                    self.input_batch.condense(gaps)
        """,
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)
