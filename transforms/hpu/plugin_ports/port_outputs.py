"""The scheduler finds a request's results by its place in `req_ids`, and takes no index."""

import libcst as cst
from libcst.helpers import parse_template_expression

from forge import Context, Example, Transform

from ..rules import porting
from ..rules.runner import RUNNER_FILE

OUTPUT = "vllm.v1.outputs.ModelRunnerOutput"
INDEX = "req_id_to_index"
# The step of a pooling model is `plugin-pooling`'s.
_POOLING = "HPUModelRunner.execute_model"


def rewrite(context: Context) -> None:
    if not porting.has_lost(context, OUTPUT, INDEX):
        context.not_needed(f"the runner's output still has {INDEX}")
        return
    file = context.file(RUNNER_FILE)
    pooling = file.function(_POOLING)
    for call in porting.calls_with(file, OUTPUT, INDEX):
        if pooling not in file.ancestors(call):
            file.replace(call, _in_order_of_the_index)


def _in_order_of_the_index(call: cst.Call) -> cst.Call:
    named = {it.keyword.value: it for it in call.args if it.keyword}
    ids = parse_template_expression(
        "sorted({index}, key={same}.get)", index=named[INDEX].value, same=named[INDEX].value
    )
    return porting.without_keyword(call.with_deep_changes(named["req_ids"], value=ids), INDEX)


TRANSFORM = Transform(
    id="port-outputs",
    summary="List the requests of an output in the order of their results",
    fault="TypeError: ModelRunnerOutput() got an unexpected keyword argument 'req_id_to_index'",
    why="The order of `req_ids` has become the index.",
    change="The ids are sorted by the index that the runner used to pass.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=RUNNER_FILE,
        before="""
            from vllm.v1.outputs import ModelRunnerOutput


            class HPUModelRunner:
                def execute_model(self): ...

                def sample_tokens(self, ids, rows):
                    return ModelRunnerOutput(req_ids=ids, req_id_to_index=rows)
        """,
        after="""
            from vllm.v1.outputs import ModelRunnerOutput


            class HPUModelRunner:
                def execute_model(self): ...

                def sample_tokens(self, ids, rows):
                    return ModelRunnerOutput(req_ids=sorted(rows, key=rows.get))
        """,
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)
