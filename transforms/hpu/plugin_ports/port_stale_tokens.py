"""A token that is in flight when its request is preempted is no longer thrown away."""

import ast
from functools import partial

import libcst as cst

from forge import Context, Example, Transform, syntax

from ..rules import porting
from ..rules.runner import SCHEDULER_FILE

METHOD = "_update_request_with_output"


def rewrite(context: Context) -> None:
    base = f"vllm.v1.core.sched.async_scheduler.AsyncScheduler.{METHOD}"
    context.not_needed("the plugin's scheduler takes what vLLM's passes")
    if not porting.takes(context, base, "is_stale"):
        return
    file = context.file(SCHEDULER_FILE)
    method = file.function(f"HPUAsyncScheduler.{METHOD}")
    if "is_stale" in syntax.parameters(method) or method.args.kwarg:
        return
    # A preemption takes the placeholders away, so a stale token has none.
    unexpected = file.one("$_.num_output_placeholders == 0", method)
    unexpected.replace("not is_stale and $_")
    reset = "if $request.discard_latest_async_tokens:\n    $_"
    file.one(reset, file.enclosing(unexpected.node, ast.If) or method).remove(with_comments=True)
    inherited = file.one(f"super().{METHOD}($*_)", method)
    inherited.replace(lambda call: porting.with_keyword(call, "is_stale", cst.Name("is_stale")))
    file.replace(method, partial(porting.with_parameter, name="is_stale", default="False"))


TRANSFORM = Transform(
    id="port-stale-tokens",
    summary="Deliver the token that was in flight when its request was preempted",
    fault="TypeError: _update_request_with_output() got an unexpected keyword argument 'is_stale'",
    why="vLLM's scheduler now marks such a token as stale, where it used to discard it.",
    change="The plugin's scheduler takes the mark, and passes the token on.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=SCHEDULER_FILE,
        before="""
            class HPUAsyncScheduler(AsyncScheduler):
                def _update_request_with_output(self, it, ids):
                    if it.num_output_placeholders == 0:
                        if it.discard_latest_async_tokens:
                            forget(it)
                        return [], False
                    return super()._update_request_with_output(it, ids)
        """,
        after="""
            class HPUAsyncScheduler(AsyncScheduler):
                def _update_request_with_output(self, it, ids, is_stale=False):
                    if not is_stale and it.num_output_placeholders == 0:
                        return [], False
                    return super()._update_request_with_output(it, ids, is_stale=is_stale)
        """,
    ),
    files=(SCHEDULER_FILE,),
    rewrite=rewrite,
)
