"""The route `/health_generate` asks an idle worker for a forward pass."""

from ...recipes import WORKER, Extend, When, has, recipe

TRANSFORM = recipe(
    id="port-health",
    summary="Answer the health check that runs the model",
    fault="`/health_generate` answers 503 on a healthy server.",
    why="The plugin's worker lacks `probe_forward`.",
    change="The worker runs one token through the model, and reports what went wrong.",
    not_needed="vLLM asks its workers for no forward probe",
    rules=[
        When(
            has("vllm.v1.worker.worker_base.WorkerBase.probe_forward"),
            Extend(WORKER, "health.worker.ProbesForward"),
        ),
    ],
)
