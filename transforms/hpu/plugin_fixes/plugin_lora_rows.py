"""The plugin's LoRA masks assume one row of tokens and one of logits for each request.

Merged prompts share a row, a partial chunk has no logits, and draft tokens take further rows.
"""

import ast

from forge import Context, Editor, Example, Match, Transform, syntax

from ..rules.runner import REQUEST, RUNNER, RUNNER_FILE, SCHEDULER_OUTPUT

KNOWN_MASKS = {"_configure_lora": {"dbc92c498820"}, "create_lora_mask": {"b02c4b1c9989"}}
READ_BY_HELPERS = {
    RUNNER: "lora_config lora_manager requests device set_active_loras",
    REQUEST: "lora_request",
    "vllm.config.lora.LoRAConfig": "max_lora_rank lora_dtype",
    "vllm.lora.layers": "LoRAMapping",
    "vllm.lora.worker_manager.LRUCacheWorkerLoRAManager": "_adapter_manager",
    "vllm.lora.model_manager.LRUCacheLoRAModelManager": "lora_index_to_id",
    SCHEDULER_OUTPUT: "num_scheduled_tokens",
}
_CONFIGURE = """
def _configure_lora(self, input, requests, req_ids, is_prompt, *layout):
    return $lora_rows.activate(self, input, req_ids, is_prompt, *layout)
"""
_MASK_IDLE_PASSES = """
if self.lora_config and lora_mask is None:
    lora_mask, lora_logits_mask = $lora_rows.without_adapters(self, token_ids, logits_indices)
"""


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    for name, known in KNOWN_MASKS.items():
        file.recognise(file.function(f"HPUModelRunner.{name}"), known, f"the known {name}")
    file.replace(file.function("HPUModelRunner._configure_lora"), _CONFIGURE)
    step = file.function("HPUModelRunner.sample_tokens")
    output = file.one("$output = self.scheduler_output", step)["output"]
    scheduled = "$output.num_scheduled_tokens"
    prefill = file.one("self._configure_lora($tokens, self.requests, $ids, True)", step)
    prefill.replace(
        f"self._configure_lora($tokens, self.requests, $ids, True, {scheduled}, $logits)",
        output=output,
        logits=_logits_requests(file, prefill),
    )
    decode = file.one("self._configure_lora($tokens, self.requests, $ids, False)", step)
    decode.replace(
        f"self._configure_lora($tokens, self.requests, $ids, False, {scheduled})", output=output
    )

    forward = file.function("HPUModelRunner._execute_model_generic")
    names = {"token_ids", "logits_indices", "lora_mask", "lora_logits_mask"}
    if not names <= set(syntax.parameters(forward)):
        raise file.drift(forward, f"a forward pass that takes {', '.join(sorted(names))}")
    file.insert_first(forward, _MASK_IDLE_PASSES)
    for unified in file.near(ast.FunctionDef, "def unified_execute_model("):
        reason = "unified attention runs the model without LoRA's masks"
        file.leave(unified, reason, feature="LoRA under unified attention")
    for owner, members in READ_BY_HELPERS.items():
        context.needs(owner, *members.split())


def _logits_requests(file: Editor, prefill: Match) -> str:
    """The variable of the loop over prefills that names the request of each row of logits."""
    loop = file.enclosing(prefill.node, ast.For)
    if not (loop and file.find("$it", loop.target, it="logits_requests")):
        raise file.drift(prefill.node, "a loop over prefills with their logits_requests")
    return "logits_requests"


_BEFORE = """\
import torch


class HPUModelRunner:
    def create_lora_mask(self, tokens, adapters):
        return torch.ones(len(tokens), len(adapters))

    def _configure_lora(self, tokens, requests, names, is_prompt):
        return self.create_lora_mask(tokens, [requests[name] for name in names])

    def _execute_model_generic(self, token_ids, logits_indices, lora_mask, lora_logits_mask):
        return self.model(token_ids, lora_mask)

    def sample_tokens(self, prefills, tokens, names):
        plan = self.scheduler_output
        for chunk, owners, logits_requests in prefills:
            self._configure_lora(chunk, self.requests, owners, True)
        self._configure_lora(tokens, self.requests, names, False)
"""
_AFTER = """\
import torch
from vllm._forge import lora_rows as forge_lora_rows


class HPUModelRunner:
    def create_lora_mask(self, tokens, adapters):
        return torch.ones(len(tokens), len(adapters))

    def _configure_lora(self, input, requests, req_ids, is_prompt, *layout):
        return forge_lora_rows.activate(self, input, req_ids, is_prompt, *layout)

    def _execute_model_generic(self, token_ids, logits_indices, lora_mask, lora_logits_mask):
        if self.lora_config and lora_mask is None:
            lora_mask, lora_logits_mask = forge_lora_rows.without_adapters(self, token_ids, \
logits_indices)
        return self.model(token_ids, lora_mask)

    def sample_tokens(self, prefills, tokens, names):
        plan = self.scheduler_output
        for chunk, owners, logits_requests in prefills:
            self._configure_lora(chunk, self.requests, owners, True, plan.num_scheduled_tokens, \
logits_requests)
        self._configure_lora(tokens, self.requests, names, False, plan.num_scheduled_tokens)
"""

TRANSFORM = Transform(
    id="plugin-lora-rows",
    summary="Give each token and each row of logits its own request's LoRA adapter",
    fault=(
        "With LoRA enabled, a partial chunk or a merged prefill ends the engine, and with draft "
        "tokens a request gets its neighbour's adapter."
    ),
    why="The plugin's masks assume one row of tokens and one of logits for each request.",
    change="The masks are made from the tokens that each request has in the forward pass.",
    retire="When the plugin's masks follow the layout of its batches.",
    example=Example(path=RUNNER_FILE, before=_BEFORE, after=_AFTER),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)
