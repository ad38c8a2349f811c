"""vLLM has no answer for a request whose settings leave it no token."""

import ast

from forge import Context, Example, Transform, syntax

STOPS = "vllm/v1/core/sched/utils.py"
SCHEDULER = "vllm/v1/core/sched/scheduler.py"
ENGINE = "vllm/v1/engine/async_llm.py"

_END = """
if $tokens and $dead_ends.is_stuck($request, $tokens, self.vllm_config):
    $stopped = True
"""
_REFUSE = """
if stuck := $dead_ends.error_in($output.outputs):
    await self.abort($queue.request_id, internal=True)
    raise stuck
"""


def _stop_with_the_grammar(context: Context) -> None:
    file = context.file(STOPS)
    check = file.function("check_stop")
    code = "if $dead_ends.completes_grammar($request):\n    return True"
    file.insert_first(check, code, request=syntax.parameters(check)[0])


def _end_what_is_stuck(context: Context) -> None:
    """Once the grammar has seen the tokens, and before a stopped request is freed."""
    file = context.file(SCHEDULER)
    update = file.function("Scheduler.update_from_output")
    added = file.one("$tokens, $stopped = self._update_request_with_output($request, $*_)", update)
    freed = file.one("self._handle_stopped_request($_)", update).node
    loop = file.enclosing(added.node, ast.For)
    if not loop or loop not in file.ancestors(freed):
        raise file.drift(added.node, "one loop that adds a request's tokens and ends it")
    end = next(at for at, it in enumerate(loop.body) if it in file.ancestors(freed))
    marks = [added, *file.find("$_.accept_tokens($*_)", loop)]
    *_, last = (it for it in loop.body[:end] if any(it in file.ancestors(m.node) for m in marks))
    names = {name: ast.unparse(added[name]) for name in ("tokens", "stopped", "request")}
    file.insert_after(last, _END, **names)


def _answer_400(context: Context) -> None:
    file = context.file(ENGINE)
    generate = file.coroutine("generate")
    got = file.one("$output = $queue.get_nowait() or await $queue.get()", generate)
    names = {name: ast.unparse(got[name]) for name in ("output", "queue")}
    file.insert_after(got.statement, _REFUSE, **names)


def rewrite(context: Context) -> None:
    context.each(_stop_with_the_grammar, _end_what_is_stuck, _answer_400)
    context.needs("vllm.v1.request.RequestStatus", "FINISHED_ERROR", "FINISHED_STOPPED")
    context.needs("vllm.v1.engine.async_llm.AsyncLLM", "abort(self,request_id,internal)")


TRANSFORM = Transform(
    id="dead-ends",
    summary="Answer 400 to settings that leave no token, and stop where a grammar does",
    fault=(
        "A grammar with `min_tokens`, `ignore_eos` or `allowed_token_ids` can get HTTP 500, and an "
        "allow list of the end token with `min_tokens` gets tokens outside it, on any device."
    ),
    why="The sampler draws from a row that is all masked, and the scheduler goes past a grammar.",
    change=(
        "The scheduler drops a token that breaks the request's rules, and ends the request with an "
        "error that names the settings. A grammar's stop token always stops."
    ),
    retire="When the oldest supported vLLM does both.",
    example=Example(
        path=STOPS,
        before="""
            from vllm.v1.request import Request


            def check_stop(request: Request):
                return request.is_long()
        """,
        after="""
            from vllm.v1.request import Request
            from vllm._forge import dead_ends as forge_dead_ends


            def check_stop(request: Request):
                if forge_dead_ends.completes_grammar(request):
                    return True
                return request.is_long()
        """,
    ),
    files=(STOPS, SCHEDULER, ENGINE),
    rewrite=rewrite,
)
