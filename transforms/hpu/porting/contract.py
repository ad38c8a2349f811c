"""Put the adapter between vLLM and the runner: for steps, for answers and for the KV cache.

Where vLLM has changed one of the three, its port hooks that in. Otherwise `plugin-inputs` does.
"""

import ast

from forge import Context, syntax

from ..recipes import (
    RUNNER,
    SHIPPED,
    WORKER,
    Everywhere,
    Extend,
    Needs,
    Never,
    Step,
    Supplies,
    Swap,
    Wherever,
    lost,
)

MESSAGES = "vllm.v1.core.sched.output"
OUTPUT = "vllm.v1.outputs.ModelRunnerOutput"
INTERFACE = "vllm.v1.kv_cache_interface"
# The runner's usual name for each of the forms that it is given.
_FORMS = {"scheduler_output": "Step", "new_req_data": "NewRequest", "req_data": "KnownRequests"}

resumes_as_new = lost(f"{MESSAGES}.CachedRequestData", "resumed_req_ids")
answers_by_order = lost(OUTPUT, "req_id_to_index")
places_layers = lost(f"{INTERFACE}.KVCacheTensor", "shared_by")


def _reads_only_the_forms(context: Context) -> None:
    for read in context.file(RUNNER.path).near(ast.Attribute, *(f"{it}." for it in _FORMS)):
        if isinstance(read.value, ast.Name) and read.value.id in _FORMS:
            context.needs(f"{SHIPPED}.step.{_FORMS[read.value.id]}", read.attr)


def _resume_as_new(context: Context) -> None:
    file, update = (RUNNER / "_update_states").open(context)
    assert update
    state = file.one("CachedRequestState($*_, output_token_ids=$none)", update)
    loop = file.enclosing(state.node, ast.For)
    if not loop or ast.unparse(state["none"]) != "[]":
        raise file.drift(state.node, "new requests that start with no output")
    file.replace(state["none"], "$new.output_token_ids", new=ast.unparse(loop.target))

    scheduled = file.one("$step.num_scheduled_tokens.keys()", update)
    scheduled.replace("$_ - $step.resumed_req_ids")
    if name := file.assigned_to(scheduled.node):
        # Any other use would mean all scheduled requests.
        removed = file.one("$_ - $it", update, it=name)
        for use in file.find("$it", update, it=name):
            is_known = use.statement in (scheduled.statement, removed.statement)
            if not (is_known or file.is_logged(use.node)):
                raise file.drift(use.statement, "scheduled ids that only tell who stays")


def _answer_in_the_form(context: Context) -> None:
    """The step of a pooling model, in `execute_model`, is `plugin-pooling`'s."""
    file, pooling = (RUNNER / "execute_model").open(context)
    for call in file.calls(OUTPUT):
        if file.enclosing(call, ast.FunctionDef) is not pooling:
            file.replace(call.func, file.imported(f"{SHIPPED}.step.Answer"))


def _adapt_steps(context: Context) -> None:
    file, method = (WORKER / "execute_model").open(context)
    assert isinstance(method, ast.FunctionDef)
    file.insert_first(method, "$it = self.adapter.step($it)", it=syntax.parameters(method)[1])


_ADAPTED = Extend(WORKER, "porting.adapter.Adapted")
STEPS: list[Step] = [
    _ADAPTED,
    _adapt_steps,
    _reads_only_the_forms,
    Supplies(f"{MESSAGES}.SchedulerOutput", "resumed_req_ids"),
    Supplies(f"{MESSAGES}.NewRequestData", "output_token_ids"),
    Supplies(f"{MESSAGES}.CachedRequestData", "all_token_ids"),
    # A preempted request is a new one, with its output. Resetting the prefix cache preempts and
    # resumes it in one step, so it may still have a row.
    Never(RUNNER / "_update_states", '$_ in getattr($_, "resumed_req_ids", set())'),
    _resume_as_new,
    Swap(f"{MESSAGES}.NewRequestData", f"{SHIPPED}.step.NewRequest", RUNNER),
    Extend(
        RUNNER, "porting.own_steps.OwnSteps", replaces={"_execute_dummy_scenario": "694b1e5ce8cd"}
    ),
]
ANSWERS: list[Step] = [
    _ADAPTED,
    _answer_in_the_form,
    Supplies(OUTPUT, "req_id_to_index"),
    Needs(OUTPUT, "req_ids", "sampled_token_ids", "logprobs", "prompt_logprobs_dict"),
    Needs(OUTPUT, "pooler_output", "kv_connector_output"),
    *(
        Everywhere(
            WORKER / method,
            """
            - return $answer
            + return self.adapter.output($answer)
            """,
        )
        for method in ("execute_model", "sample_tokens")
    ),
]
CACHES = [
    _ADAPTED,
    Supplies(f"{INTERFACE}.KVCacheConfig", "add_readers", "kernel_block_sizes"),
    Supplies(f"{INTERFACE}.KVCacheTensor", "shared_by"),
    Supplies(f"{INTERFACE}.KVCacheGroup", "kv_cache_spec"),
    Everywhere(
        WORKER,
        """
        - self.model_runner.initialize_kv_cache($config)
        + self.model_runner.initialize_kv_cache(self.adapter.caches($config))
        """,
    ),
    Wherever(
        RUNNER,
        """
        - add_kv_sharing_layers_to_kv_cache_groups($sources, $config.kv_cache_groups)
        + $config.add_readers($sources)
        """,
    ),
    Swap(f"{INTERFACE}.KVCacheGroupSpec", f"{SHIPPED}.caches.CacheGroup", RUNNER),
]
