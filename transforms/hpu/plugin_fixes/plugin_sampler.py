"""Intel's plugin never updates its logits processors, so they do nothing.

Updating them would not help: they address rows of the whole batch, and the runner samples padded
subsets of it. The rewrite builds processors for each call of the sampler instead.
"""

import ast

from forge import Context, Editor, Example, Match, Transform, syntax

RUNNER_FILE = "vllm_gaudi/v1/worker/hpu_model_runner.py"
METADATA = "vllm/v1/sample/metadata.py"
BATCH = "vllm_gaudi.v1.worker.hpu_input_batch"
SAMPLING_PARAMETERS = ["batch_changed", "logits_device", "request_ids", "pad_to", "logits_requests"]
READ_BY_HELPERS = {
    "vllm_gaudi.v1.worker.hpu_model_runner.HPUModelRunner": "requests input_batch",
    f"{BATCH}.InputBatch": "req_ids logitsprocs",
    f"{BATCH}.CachedRequestState": (
        "sampling_params num_computed_tokens num_prompt_tokens output_token_ids"
    ),
    "vllm.sampling_params.SamplingParams": (
        "logit_bias allowed_token_ids min_tokens min_p all_stop_token_ids structured_outputs"
    ),
    "vllm.v1.sample.metadata.SamplingMetadata": "logitsprocs allowed_token_ids_mask",
    "vllm.v1.sample.logits_processor.LogitsProcessors": "argmax_invariant non_argmax_invariant",
    "vllm.v1.sample.logits_processor.LogitsProcessor": "apply(self,logits)",
    "vllm.v1.sample.sampler.Sampler": "forward(self,logits,sampling_metadata,...)",
    "vllm.v1.spec_decode.metadata.SpecDecodeMetadata": "num_draft_tokens",
}


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    sampling = file.function("HPUModelRunner._run_sampling")
    step = file.function("HPUModelRunner.sample_tokens")
    known = [_attach_processors(file, sampling), _process_drafts(file, step)]
    _order_structured_rows(file, step)
    for owner, members in READ_BY_HELPERS.items():
        context.needs(owner, *members.split())

    for path in context.main.workspace.paths(METADATA):
        for frozen in context.main.workspace.parse(path).find("$_($*_, frozen=True)"):
            context.report(frozen.file.drift(frozen.node, "metadata that the helpers may change"))
    for call in _calls(file, None, "sampler") + _calls(file, None, "rejection_sampler"):
        method = file.enclosing(call.node, ast.FunctionDef)
        if method and "unified" in method.name:
            reason = "unified attention samples on a path of its own"
            file.leave(call.node, reason, feature="sampling options under unified attention")
        elif call not in known:
            context.report(file.drift(call.node, "the sampler to be called only by _run_sampling"))
    for other in context.files("logitsprocs"):
        for update in other.find("$owner.update_state($*_)"):
            if "defragmenter" not in ast.unparse(update["owner"]):
                context.report(other.drift(update.node, "logits processors that are never updated"))


def _attach_processors(file: Editor, sampling: ast.FunctionDef) -> Match:
    names = syntax.parameters(sampling)[1 : len(SAMPLING_PARAMETERS) + 1]
    assigned = {n.id for n in syntax.find(sampling, ast.Name) if isinstance(n.ctx, ast.Store)}
    if names != SAMPLING_PARAMETERS or assigned.intersection(names[1:]):
        raise file.drift(sampling, "_run_sampling to take its logits and the ids of their requests")
    call = _only_call(file, sampling, "sampler")
    given = _arguments(call, "logits", "sampling_metadata")
    if syntax.word_of(given["logits"]) != "logits_device":
        raise file.drift(call.node, "self.sampler(logits_device, sampling_metadata)")
    _expect_only_sampling(file, sampling, call, ast.unparse(given["sampling_metadata"]))
    # In a prefill, only the requests that finish their prompt have a row.
    call.insert_before(
        "$plugin_sampler.attach_processors("
        "self, $sampling_metadata, $logits, logits_requests or request_ids)",
        **given,
    )
    return call


def _expect_only_sampling(
    file: Editor, sampling: ast.FunctionDef, call: Match, metadata: str
) -> None:
    """The sampler must get new metadata each time, and be the only one to read the logits."""
    made = file.one("$it = self._prepare_sampling($*_)", sampling, it=metadata)
    for use in file.find("$it", sampling, it="logits_device") + file.find(
        "$it", sampling, it=metadata
    ):
        is_known = use.statement in (made.node, call.statement, sampling.body[-1])
        is_measured = getattr(file.parent(use.node), "attr", "") in (
            "shape",
            "size",
            "dim",
            "dtype",
        )
        if not (is_known or is_measured or syntax.is_inert(use.statement)):
            raise file.drift(use.statement, "logits and metadata that only the sampler uses")
    for statement in (made.node, call.statement):
        if file.enclosing(statement, ast.If):
            raise file.drift(statement, "the same steps for every batch")


def _process_drafts(file: Editor, step: ast.FunctionDef) -> Match:
    call = _only_call(file, step, "rejection_sampler")
    given = _arguments(call, "metadata", "draft_probs", "logits", "sampling_metadata")
    code = "$plugin_sampler.process_drafts(self, $sampling_metadata, $logits, $metadata)"
    call.insert_before(code, **given)
    return call


def _order_structured_rows(file: Editor, step: ast.FunctionDef) -> None:
    """With structured output the logits list decodes first; most tags name prompts first."""
    branches = [
        ast.Module(branch.body, [])
        for branch in syntax.find(step, ast.If)
        if ast.unparse(file.value(branch.test)) == "self.use_structured_output"
    ]
    owners, orders, calls = {}, [], []
    for branch in branches:
        found = {
            pattern: [m for statement in branch.body for m in file.find(pattern, statement)]
            for pattern in (
                "$it.append($_)",
                "$it.extend($_)",
                "$first + $second",
                "self._run_sampling($_, $_, $ids, $*_)",
            )
        }
        logits, ids, sums, sampled = found.values()
        if len(logits) == len(ids) == 1 and not sampled:
            owners[ast.unparse(logits[0]["it"])] = ids[0]["it"]
        orders += [[ast.unparse(m["first"]), ast.unparse(m["second"])] for m in sums]
        calls += sampled
    orders = [order for order in orders if set(order) == owners.keys()]
    if len(calls) != 1 or len(orders) != 1:
        expected = "one sampling of structured output, of two lists of logits with their requests"
        raise file.drift(step, expected, "another shape")
    first, second = (owners[name] for name in orders[0])
    file.replace(calls[0]["ids"], "$first + $second", first=first, second=second)


def _calls(file: Editor, within: ast.FunctionDef | None, name: str) -> list[Match]:
    """Of `self.name` or its `forward`, also through a variable."""
    spellings = [f"self.{name}{method}" for method in ("", ".forward", ".sample")]
    functions = [within] if within else file.near(ast.FunctionDef, f"self.{name}")
    calls = [call for function in functions for call in file.find("$called($*_)", function)]
    return [call for call in calls if ast.unparse(file.value(call["called"])) in spellings]


def _only_call(file: Editor, function: ast.FunctionDef, name: str) -> Match:
    calls = _calls(file, function, name)
    if len(calls) != 1:
        raise file.drift(function, f"one call of self.{name} in {function.name}", f"{len(calls)}")
    if getattr(calls[0].statement, "value", None) is not calls[0].node:
        raise file.drift(calls[0].node, "a call whose result is assigned or returned")
    return calls[0]


def _arguments(call: Match, *names: str) -> dict[str, ast.expr]:
    """Each must be a plain name or None, since the inserted line reads it too."""
    given = dict(zip(names, call.node.args, strict=False))
    given |= {keyword.arg: keyword.value for keyword in call.node.keywords if keyword.arg in names}
    if len(given) != len(names) or not all(
        isinstance(v, ast.Name | ast.Constant) for v in given.values()
    ):
        raise call.file.drift(call.node, f"a call with the variables {', '.join(names)}")
    return given


_BEFORE = """\
import torch


class HPUModelRunner:
    def _run_sampling(self, batch_changed, logits_device, request_ids, pad_to, logits_requests):
        sampling_metadata = self._prepare_sampling(request_ids, pad_to)
        return self.sampler(logits_device, sampling_metadata)

    def sample_tokens(self, prompts, decodes, rows, drafts, metadata):
        if self.use_structured_output:
            prompt_rows.append(self.prefill(prompts))
            prompt_ids.extend(prompts)
        if self.use_structured_output:
            decode_rows.append(self.decode(decodes))
            decode_ids.extend(decodes)
        if self.use_structured_output:
            rows = torch.cat(decode_rows + prompt_rows)
            return self._run_sampling(True, rows, prompts + decodes, None, None)
        return self.rejection_sampler(drafts, None, rows, metadata)
"""
_AFTER = """\
import torch
from vllm._forge.sampling import plugin_sampler as forge_plugin_sampler


class HPUModelRunner:
    def _run_sampling(self, batch_changed, logits_device, request_ids, pad_to, logits_requests):
        sampling_metadata = self._prepare_sampling(request_ids, pad_to)
        forge_plugin_sampler.attach_processors(self, sampling_metadata, logits_device, \
logits_requests or request_ids)
        return self.sampler(logits_device, sampling_metadata)

    def sample_tokens(self, prompts, decodes, rows, drafts, metadata):
        if self.use_structured_output:
            prompt_rows.append(self.prefill(prompts))
            prompt_ids.extend(prompts)
        if self.use_structured_output:
            decode_rows.append(self.decode(decodes))
            decode_ids.extend(decodes)
        if self.use_structured_output:
            rows = torch.cat(decode_rows + prompt_rows)
            return self._run_sampling(True, rows, decode_ids + prompt_ids, None, None)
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
    files=(RUNNER_FILE, "vllm_gaudi/*"),
    triggers=("_run_sampling",),
    rewrite=rewrite,
)
