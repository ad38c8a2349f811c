"""Intel's runner samples padded parts of a batch that it reorders, from state kept by position.

Each call goes to a sampler that is told whose rows it has. That sampler also applies grammars and
verifies draft tokens, so the runner's own paths for both are deleted.
"""

import ast

from forge import Context

from ...recipes import (
    RUNNER,
    Everywhere,
    Extend,
    Needs,
    Never,
    Patch,
    Unless,
    Wherever,
    recipe,
)
from .stock_sampler import REPLACED, REPLACED_UNLESS_UNIFIED, has_unified_attention, lost_sampler

STEP = RUNNER / "sample_tokens"
PROCESSORS = "vllm.v1.sample.logits_processor"
USERS_OF_THE_SAMPLER = ("__init__", "_get_prompt_logprobs_dict")
PROPOSAL = "self.propose_draft_token_ids($_, $_, $metadata, $*_)"

SEAMS = [
    Patch(
        STEP,
        """
        # In a prefill, only the requests that finish their prompt have a row.
        - ($tokens, $metadata) = self._run_sampling($changed, $logits, $_, $_, $requests)
        + $tokens = self._sample($logits, $requests)

        # The sampler gets the rows of all drafts, and verifies them.
        - ($tokens, $metadata) = self._run_sampling(
        -     $changed, $all if $drafts is None else $all[$drafts.bonus_logits_indices], $ids, $_
        - )
        + $tokens = self._sample($all, $ids)

        - $tokens = self.rejection_sampler($drafts, None, $all, $metadata)

        - $accepted = self.rejection_sampler.parse_output($sampled, $_)
        + $accepted = self._accepted($sampled)

        - if isinstance($accepted, tuple):
        -     $_

        - self._build_logprobs_output($segments, $_)
        + self._logprobs()

        - $segments = []

        - $changed = self.batch_changed

        - if $_ is not None:
        -     $*_
        -     self.use_structured_output = True
        """,
    ),
    Everywhere(
        STEP,
        """
        - $tokens.sampled_token_ids
        + $tokens

        - $_.append(($_, $_.logprobs_tensors))
        """,
    ),
    Wherever(STEP, "- $_ = self._get_structured_output_request_order($_)"),
    # The sampler applies the grammars, so structured output needs no path of its own.
    Never(RUNNER, "self.use_structured_output"),
]


def _propose_without_metadata(context: Context) -> None:
    file, step = STEP.open(context)
    assert step
    given = file.one(PROPOSAL, step)["metadata"]
    if has_unified_attention(context):
        file.replace(given, "None")
    else:  # the gate finds any use that is left
        file.remove_item(given)
        file.remove_item(file.function((RUNNER / "propose_draft_token_ids").name).args.args[3])


def _expect_no_other_sampling(context: Context) -> None:
    file = context.file(RUNNER.path)
    for call in [*file.find("self.sampler"), *file.find("self.rejection_sampler")]:
        method = file.enclosing(call.node, ast.FunctionDef)
        is_gone = file.draft.has_settled(file.span(call.node))
        if is_gone or not method or method.name in USERS_OF_THE_SAMPLER:
            continue
        if "unified" not in method.name:
            context.report(file.drift(call.node, "the sampler to be called only by _run_sampling"))
        elif file.call_of(call.node):
            reason = "unified attention samples on a path of its own"
            file.leave(call.node, reason, feature="sampling options under unified attention")
    for other in context.files("logitsprocs"):
        for update in other.find("$owner.update_state($*_)"):
            if "defragmenter" not in ast.unparse(update["owner"]):
                context.report(other.drift(update.node, "logits processors that are never updated"))


TRANSFORM = recipe(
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
    files=("vllm_gaudi/*",),
    rules=[
        Extend(RUNNER, "sampling.runner.Sampling", replaces={"warmup_sampler": "e866e1b40170"}),
        *SEAMS,
        Patch(
            RUNNER / "_maybe_compile",
            """
            - self.sampler = self._compile(self.sampler)
            + self._compile_sampler()
            """,
        ),
        _propose_without_metadata,
        *REPLACED,
        Unless(has_unified_attention, *REPLACED_UNLESS_UNIFIED),
        _expect_no_other_sampling,
        Needs("vllm_gaudi.extension.ops.LoraMask", "setLoraMask"),
        Needs("vllm.v1.outputs.LogprobsLists", "cu_num_generated_tokens"),
        # Where vLLM has only the later form of processors, `port-sampler` runs them.
        Unless(
            lost_sampler,
            Needs(f"{PROCESSORS}.BatchUpdate", "batch_size", "removed", "added", "moved"),
            Needs(f"{PROCESSORS}.LogitsProcessors", "all"),
            Needs(
                f"{PROCESSORS}.LogitsProcessor",
                "__init__(self,vllm_config,device,is_pin_memory)",
                "apply(self,logits)",
                "is_argmax_invariant(self)",
                "update_state(self,batch_update)",
            ),
        ),
    ],
)
