"""Intel's runner samples padded parts of a batch that it reorders, from state kept by position.

The rewrite hands each call to a sampler that is told whose rows it has. That sampler also applies
grammars and verifies draft tokens, so the runner's own paths for both are no longer taken.
"""

import ast

from forge import Context, Editor, Example, Match, Transform, syntax

from ..rules.porting import has_lost
from ..rules.runner import BATCH, REQUEST, RUNNER, RUNNER_FILE, SCHEDULER_OUTPUT

SAMPLING_PARAMETERS = ["batch_changed", "logits_device", "request_ids", "pad_to", "logits_requests"]
READ_BY_HELPERS = {
    RUNNER: (
        "requests input_batch vllm_config device sampler invalid_req_indices model hidden_size "
        "dtype lora_config bucketing_manager max_prefill_batch_size max_model_len "
        "create_lora_mask(self,input_tokens,lora_ids,is_prompt,...)"
    ),
    BATCH: (
        "req_ids req_id_to_index logitsprocs vocab_size max_num_reqs num_computed_tokens_cpu "
        "num_prompt_tokens"
    ),
    REQUEST: "sampling_params prompt_token_ids output_token_ids",
    SCHEDULER_OUTPUT: "num_scheduled_tokens scheduled_new_reqs scheduled_spec_decode_tokens",
    "vllm_gaudi.extension.ops.LoraMask": "setLoraMask",
    "vllm.config.model.ModelConfig": "seed logprobs_mode",
    "vllm.sampling_params.SamplingParams": (
        "temperature top_k top_p min_p seed repetition_penalty frequency_penalty presence_penalty "
        "logit_bias allowed_token_ids min_tokens all_stop_token_ids bad_words_token_ids logprobs "
        "structured_outputs"
    ),
    "vllm.v1.core.sched.output.GrammarOutput": "structured_output_request_ids grammar_bitmask",
    "vllm.v1.outputs.LogprobsLists": "cu_num_generated_tokens",
    "vllm.v1.outputs.SamplerOutput": "sampled_token_ids logprobs_tensors",
    "vllm.v1.sample.ops.topk_topp_sampler": "apply_top_k_top_p_pytorch(logits,k,p,...)",
}
# Where vLLM has only the later form of processors, `port-sampler` runs them.
READ_FOR_PROCESSORS = {
    "vllm.v1.sample.logits_processor.BatchUpdate": "batch_size removed added moved",
    "vllm.v1.sample.logits_processor.LogitsProcessors": "all",
    "vllm.v1.sample.logits_processor.LogitsProcessor": (
        "apply(self,logits) update_state(self,batch_update) is_argmax_invariant(self) "
        "__init__(self,vllm_config,device,is_pin_memory)"
    ),
}
BEGIN_STEP = """
    # The sampler applies the grammars, so structured output needs no path of its own.
    $plugin_sampler.begin_step(self, $scheduler_output, $grammar_output)
    $metadata = None
"""


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    step = file.function("HPUModelRunner.sample_tokens")
    known = [_replace_sampler(file), _verify_drafts(file, step)]
    _begin_step(file, step)
    file.one("self._build_logprobs_output($*_)", step).replace("$plugin_sampler.logprobs(self)")
    update = file.one("self._update_states($output)", file.function("HPUModelRunner.execute_model"))
    update.insert_before("$plugin_sampler.forget(self, $output)")
    warm_up = file.one("self.warmup_sampler()", file.function("HPUModelRunner.warmup_model"))
    warm_up.replace("$warm_up.warm_up_runner(self)")
    processors = {} if has_lost(context, "vllm.v1.sample", "sampler") else READ_FOR_PROCESSORS
    for owner, members in (READ_BY_HELPERS | processors).items():
        context.needs(owner, *members.split())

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


def _replace_sampler(file: Editor) -> Match:
    sampling = file.function("HPUModelRunner._run_sampling")
    names = syntax.parameters(sampling)[1 : len(SAMPLING_PARAMETERS) + 1]
    assigned = {n.id for n in syntax.find(sampling, ast.Name) if isinstance(n.ctx, ast.Store)}
    if names != SAMPLING_PARAMETERS or assigned.intersection(names[1:]):
        raise file.drift(sampling, "_run_sampling to take its logits and the ids of their requests")
    call = _only_call(file, sampling, "sampler")
    made = file.one("$metadata = self._prepare_sampling($*_)", sampling)
    metadata = ast.unparse(made["metadata"])
    given = [*call.node.args, *(keyword.value for keyword in call.node.keywords)]
    if sorted(map(ast.unparse, given)) != sorted(["logits_device", metadata]):
        raise file.drift(call.node, "self.sampler(logits_device, sampling_metadata)")
    for name in ("logits_device", metadata):
        for use in file.find("$it", sampling, it=name):
            is_known = use.statement in (made.node, call.statement, sampling.body[-1])
            attribute = getattr(file.parent(use.node), "attr", "")
            is_measured = name != metadata and attribute in ("shape", "size", "dim", "dtype")
            if not (is_known or is_measured or syntax.is_inert(use.statement)):
                raise file.drift(use.statement, "logits and metadata that only the sampler uses")
    if file.enclosing(made.node, ast.If) or file.enclosing(call.node, ast.If):
        raise file.drift(call.node, "the same steps for every batch")
    made.replace("$metadata = None")
    # In a prefill, only the requests that finish their prompt have a row.
    call.replace("$plugin_sampler.sample(self, logits_device, logits_requests or request_ids)")
    return call


def _verify_drafts(file: Editor, step: ast.FunctionDef) -> Match:
    """The sampler gets the rows of all drafts, and answers as the rejection sampler did."""
    call = _only_call(file, step, "rejection_sampler")
    bonus = file.one("$all if $drafts is None else $all[$drafts.bonus_logits_indices]", step)
    sampled = file.one("($output, $_) = self._run_sampling($*_)", bonus.statement)
    file.one("$output = $_", call.statement, output=sampled["output"])
    file.one("$it", call.node, it=bonus["all"])
    bonus.replace("$all")
    file.remove(call.statement)
    return call


def _begin_step(file: Editor, step: ast.FunctionDef) -> None:
    grammar_output = syntax.parameters(step)[1]
    switch = file.one("self.use_structured_output = True", step)
    branch = file.parent(switch.node)
    if not (isinstance(branch, ast.If) and file.find("$it", branch.test, it=grammar_output)):
        raise file.drift(switch.node, "structured output to be switched on by a grammar alone")
    proposal = file.one("self.propose_draft_token_ids($_, $_, $metadata, $*_)", step)
    _expect_unused(file, step, proposal)
    file.insert_before(
        branch,
        BEGIN_STEP,
        scheduler_output=file.one("$it = self.scheduler_output", step)["it"],
        grammar_output=grammar_output,
        metadata=proposal["metadata"],
    )
    switch.remove()


def _expect_unused(file: Editor, step: ast.FunctionDef, proposal: Match) -> None:
    """There is no sampling metadata any more, so it may only be passed along."""
    drafter = file.function("HPUModelRunner.propose_draft_token_ids")
    uses = file.find("$it", step, it=proposal["metadata"])
    uses += file.find("$it", drafter, it=syntax.parameters(drafter)[3])
    verifying = _only_call(file, step, "rejection_sampler").statement
    for use in uses:
        is_passed = use.node is proposal["metadata"] or use.statement is verifying
        is_unified = file.find("self.propose_eagle_unified($*_)", use.statement)
        if isinstance(use.node.ctx, ast.Load) and not (is_passed or is_unified):
            raise file.drift(use.statement, "logits and metadata that only the sampler uses")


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


_BEFORE = """\
import torch


class HPUModelRunner:
    def _run_sampling(self, batch_changed, logits_device, request_ids, pad_to, logits_requests):
        metadata = self._prepare_sampling(request_ids, pad_to)
        out = self.sampler(logits_device, metadata)
        return out, metadata

    def execute_model(self, work):
        self._update_states(work)

    def sample_tokens(self, grammar, rows, ids, drafts):
        work = self.scheduler_output
        if grammar:
            self.use_structured_output = True
        out, metadata = self._run_sampling(
            True, rows if drafts is None else rows[drafts.bonus_logits_indices], ids
        )
        if drafts:
            out = self.rejection_sampler(drafts, None, rows, metadata)
            self.propose_draft_token_ids(work, out, metadata)
        return out, self._build_logprobs_output(out)

    def propose_draft_token_ids(self, work, tokens, metadata): ...

    def warmup_model(self):
        self.warmup_sampler()
"""
_AFTER = """\
import torch
from vllm._forge.sampling import plugin_sampler as forge_plugin_sampler
from vllm._forge.sampling import warm_up as forge_warm_up


class HPUModelRunner:
    def _run_sampling(self, batch_changed, logits_device, request_ids, pad_to, logits_requests):
        metadata = None
        out = forge_plugin_sampler.sample(self, logits_device, logits_requests or request_ids)
        return out, metadata

    def execute_model(self, work):
        forge_plugin_sampler.forget(self, work)
        self._update_states(work)

    def sample_tokens(self, grammar, rows, ids, drafts):
        work = self.scheduler_output
        # The sampler applies the grammars, so structured output needs no path of its own.
        forge_plugin_sampler.begin_step(self, work, grammar)
        metadata = None
        if grammar:
            pass
        out, metadata = self._run_sampling(
            True, rows, ids
        )
        if drafts:
            self.propose_draft_token_ids(work, out, metadata)
        return out, forge_plugin_sampler.logprobs(self)

    def propose_draft_token_ids(self, work, tokens, metadata): ...

    def warmup_model(self):
        forge_warm_up.warm_up_runner(self)
"""


TRANSFORM = Transform(
    id="plugin-sampler",
    summary="Sample each request by its own settings, whoever shares its batch",
    fault=(
        "Penalties ignore what was generated, logit_bias and min_p do nothing, and a request with "
        "bad_words kills the engine"
    ),
    why=(
        "The runner keeps sampling state by batch position, and samples padded parts of a batch "
        "that it reorders. It never tells its logits processors about a request."
    ),
    change=(
        "The runner calls a sampler that keeps its state by request. That one also applies "
        "grammars, verifies draft tokens, gathers logprobs and has its own warm-up."
    ),
    retire="When the plugin passes `forge verify --serving` without it.",
    example=Example(path=RUNNER_FILE, before=_BEFORE, after=_AFTER),
    files=(RUNNER_FILE, "vllm_gaudi/*"),
    triggers=("_run_sampling",),
    rewrite=rewrite,
)
