"""Where Intel's model runner and its batch are, and what several of their transforms do."""

import ast

import libcst as cst

from forge import Context, Drift, Editor

RUNNER_FILE = "vllm_gaudi/v1/worker/hpu_model_runner.py"
BATCH_FILE = "vllm_gaudi/v1/worker/hpu_input_batch.py"
SCHEDULER_FILE = "vllm_gaudi/v1/core/sched/hpu_async_scheduler.py"

RUNNER = "vllm_gaudi.v1.worker.hpu_model_runner.HPUModelRunner"
BATCH = "vllm_gaudi.v1.worker.hpu_input_batch.InputBatch"
REQUEST = "vllm_gaudi.v1.worker.hpu_input_batch.CachedRequestState"
SCHEDULER_OUTPUT = "vllm.v1.core.sched.output.SchedulerOutput"


def resumes_as_new(context: Context) -> bool:
    """Whether the scheduler sends a preempted request as a new one, and knows no other way."""
    messages = "vllm.v1.core.sched.output"
    has_output = context.has(f"{messages}.NewRequestData.prefill_token_ids")
    return has_output and not context.has(f"{messages}.CachedRequestData.resumed_req_ids")


def add_methods(file: Editor, after: ast.FunctionDef, code: str) -> None:
    """A method of the same name would hide the new one or be hidden by it, so that is drift."""
    methods = [cst.ensure_type(it, cst.FunctionDef) for it in cst.parse_module(code).body]
    names = [method.name.value for method in methods]
    for known in file.near(ast.FunctionDef, *names):
        if known.name in names and file.parent(known) is file.parent(after):
            raise file.drift(known, f"no method {known.name} yet")
    spaced = [it.with_changes(leading_lines=[cst.EmptyLine(indent=False)]) for it in methods]
    file.insert_after(after, "$*methods", methods=spaced)


def mamba_layer_count(file: Editor) -> str:
    """The runner's attribute for it."""
    for name in ("num_mamba_like_layers", "num_mamba_layers"):
        if file.mentions(name):
            return name
    raise Drift(RUNNER_FILE, None, "a runner that counts its Mamba layers", "no such attribute")
