"""Intel's plugin never updates its logits processors, so they do nothing.

Updating them would not help: they address rows of the whole batch, and the runner samples padded
subsets of it. The rewrite builds processors for each call of the sampler instead.
"""

import ast

from forge import Context, Editor, Example, Transform, syntax

RUNNER_FILE = "vllm_gaudi/v1/worker/hpu_model_runner.py"
_SAMPLING_PARAMETERS = ["self", "batch_changed", "logits_device", "request_ids", "pad_to"]
_ROW_OWNERS = "decode_sampled_requests", "prefill_sampled_requests"


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    sampling = file.function("HPUModelRunner._run_sampling")
    if file.uses_runtime(sampling, "sampling.plugin_sampler"):
        return
    step = file.function("HPUModelRunner.sample_tokens")
    _attach_processors(file, sampling)
    _process_drafts(file, step)
    _order_structured_rows(file, step)
    for call in file.near(ast.Call, "sampler"):
        if _is_call_of(call, "sampler") and sampling not in file.ancestors(call):
            method = file.enclosing(call, ast.FunctionDef)
            if not (method and "unified" in method.name):
                raise file.drift(call, "the sampler to be called only by _run_sampling")
            file.leave(call, "unified attention samples on a path of its own")


def _attach_processors(file: Editor, sampling: ast.FunctionDef) -> None:
    if syntax.parameters(sampling) != [*_SAMPLING_PARAMETERS, "logits_requests"]:
        raise file.drift(sampling, "_run_sampling to take its logits and the ids of their requests")
    call = _only_call(file, sampling, "sampler")
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    names = {node.id for node in arguments if isinstance(node, ast.Name)}
    if len(arguments) != 2 or names != {"logits_device", "sampling_metadata"}:
        raise file.drift(call, "self.sampler(logits_device, sampling_metadata)")
    # In a prefill, only the requests that finish their prompt have a row.
    file.insert_before(
        _statement(file, call),
        f"{file.runtime('sampling.plugin_sampler')}.attach_processors("
        "self, sampling_metadata, logits_device, logits_requests or request_ids)",
    )


def _process_drafts(file: Editor, step: ast.FunctionDef) -> None:
    call = _only_call(file, step, "rejection_sampler")
    match call.args:
        case [ast.Name(drafts), _, ast.Name(logits), ast.Name(metadata)]:
            arguments = f"self, {metadata}, {logits}, {drafts}"
            code = f"{file.runtime('sampling.plugin_sampler')}.process_drafts({arguments})"
            file.insert_before(_statement(file, call), code)
        case _:
            raise file.drift(call, "self.rejection_sampler(drafts, None, logits, metadata)")


def _order_structured_rows(file: Editor, step: ast.FunctionDef) -> None:
    """With structured output the logits list decodes first; most tags name prompts first."""
    branches = [
        n for n in syntax.find(step, ast.If) if ast.unparse(n.test) == "self.use_structured_output"
    ]
    statements = [statement for branch in branches for statement in branch.body]
    calls = [
        c for s in statements for c in syntax.find(s, ast.Call) if _is_call_of(c, "_run_sampling")
    ]
    extended = {ast.unparse(call.func) for s in statements for call in syntax.find(s, ast.Call)}
    is_recorded = all(f"{owners}.extend" in extended for owners in _ROW_OWNERS)
    if len(calls) != 1 or len(calls[0].args) < 3 or not is_recorded:
        expected = f"one sampling of structured output, its rows in {' and '.join(_ROW_OWNERS)}"
        raise file.drift(step, expected, "another shape")
    file.replace(calls[0].args[2], " + ".join(_ROW_OWNERS))


def _is_call_of(call: ast.Call, method: str) -> bool:
    match call.func:
        case ast.Attribute(ast.Name("self"), name):
            return name == method
    return False


def _only_call(file: Editor, function: ast.FunctionDef, method: str) -> ast.Call:
    calls = [call for call in syntax.find(function, ast.Call) if _is_call_of(call, method)]
    if len(calls) != 1:
        raise file.drift(function, f"one call of self.{method} in {function.name}", f"{len(calls)}")
    return calls[0]


def _statement(file: Editor, call: ast.Call) -> ast.stmt:
    statement = file.parent(call)
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.Return):
        raise file.drift(call, "a call whose result is assigned or returned")
    return statement


_BEFORE = """\
import torch


class HPUModelRunner:
    def _run_sampling(self, batch_changed, logits_device, request_ids, pad_to, logits_requests):
        sampling_metadata = self.describe(request_ids, pad_to)
        return self.sampler(logits_device, sampling_metadata)

    def sample_tokens(self, prompts, decodes, rows, drafts, metadata):
        decode_sampled_requests, prefill_sampled_requests = [], []
        if self.use_structured_output:
            decode_sampled_requests.extend(decodes)
            prefill_sampled_requests.extend(prompts)
            return self._run_sampling(True, torch.cat(rows), prompts + decodes, None, None)
        return self.rejection_sampler(drafts, None, rows, metadata)
"""
_AFTER = """\
import torch
from vllm._forge.sampling import plugin_sampler as forge_plugin_sampler


class HPUModelRunner:
    def _run_sampling(self, batch_changed, logits_device, request_ids, pad_to, logits_requests):
        sampling_metadata = self.describe(request_ids, pad_to)
        forge_plugin_sampler.attach_processors(self, sampling_metadata, logits_device, \
logits_requests or request_ids)
        return self.sampler(logits_device, sampling_metadata)

    def sample_tokens(self, prompts, decodes, rows, drafts, metadata):
        decode_sampled_requests, prefill_sampled_requests = [], []
        if self.use_structured_output:
            decode_sampled_requests.extend(decodes)
            prefill_sampled_requests.extend(prompts)
            return self._run_sampling(True, torch.cat(rows), \
decode_sampled_requests + prefill_sampled_requests, None, None)
        forge_plugin_sampler.process_drafts(self, metadata, rows, drafts)
        return self.rejection_sampler(drafts, None, rows, metadata)
"""

TRANSFORM = Transform(
    id="plugin-sampler",
    summary="Make Intel's plugin honour logit_bias, min_tokens and min_p",
    fault="logit_bias={1000: 100} leaves the output unchanged; min_tokens and min_p do nothing",
    why=(
        "The plugin never tells its logits processors about a request. Its allowed_token_ids "
        "mask also lands on other requests once they change places in the batch."
    ),
    change=(
        "Each call of the sampler gets processors for exactly its rows, built on the logit-bias "
        "kernel and kept while the batch stays the same. Plain requests get none."
    ),
    retire="When the plugin applies logits processors to the rows that it samples.",
    example=Example(path=RUNNER_FILE, before=_BEFORE, after=_AFTER),
    files=(RUNNER_FILE,),
    triggers=("_run_sampling",),
    rewrite=rewrite,
)
