"""The route `/health_generate` asks an idle worker for a forward pass."""

from forge import Context, Example, Transform

from ..rules import porting
from ..rules.runner import RUNNER, add_methods

_PROBE_FORWARD = """
def probe_forward(self) -> str | None:
    return {health}.probe_forward(self.model_runner)
"""


def rewrite(context: Context) -> None:
    if not context.has("vllm.v1.worker.worker_base.WorkerBase.probe_forward"):
        context.not_needed("vLLM asks its workers for no forward probe")
        return
    file = context.file(porting.WORKER_FILE)
    code = _PROBE_FORWARD.format(health=file.runtime("health"))
    add_methods(file, file.function("HPUWorker.execute_dummy_batch"), code)
    context.needs(RUNNER, "is_pooling_model", "_dummy_run(self,max_num_batched_tokens)")


TRANSFORM = Transform(
    id="port-health",
    summary="Answer the health check that runs the model",
    fault="`/health_generate` answers 503 on a healthy server.",
    why="The plugin's worker lacks `probe_forward`.",
    change="The worker runs one token through the model, and reports what went wrong.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=porting.WORKER_FILE,
        before="""
            import torch


            class HPUWorker:
                def execute_dummy_batch(self): ...
        """,
        after="""
            import torch
            from vllm._forge import health as forge_health


            class HPUWorker:
                def execute_dummy_batch(self): ...

                def probe_forward(self) -> str | None:
                    return forge_health.probe_forward(self.model_runner)
        """,
    ),
    files=(porting.WORKER_FILE,),
    rewrite=rewrite,
)
