"""The scheduler finds a request's results by its place in `req_ids`, and takes no index."""

from ..recipes import RUNNER, When, recipe
from .contract import ANSWERS, answers_by_order

TRANSFORM = recipe(
    id="port-outputs",
    summary="List the requests of an output in the order of their results",
    fault="TypeError: ModelRunnerOutput() got an unexpected keyword argument 'req_id_to_index'",
    why="The order of `req_ids` has become the index.",
    change="The adapter sorts the ids by the index that the runner gives.",
    not_needed="the runner's output still has req_id_to_index",
    files=(RUNNER.path,),
    rules=[
        When(answers_by_order, *ANSWERS),
    ],
)
