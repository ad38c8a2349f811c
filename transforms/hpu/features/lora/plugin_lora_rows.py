"""The plugin's LoRA masks assume one row of tokens and one of logits for each request.

Merged prompts share a row, a partial chunk has no logits, and draft tokens take further rows.
"""

import ast

from forge import Context

from ...recipes import RUNNER, Extend, Needs, Patch, Pin, recipe


def _leave_unified_attention(context: Context) -> None:
    file = context.file(RUNNER.path)
    for unified in file.near(ast.FunctionDef, "def unified_execute_model("):
        reason = "unified attention runs the model without LoRA's masks"
        file.leave(unified, reason, feature="LoRA under unified attention")


TRANSFORM = recipe(
    id="plugin-lora-rows",
    summary="Give each token and each row of logits its own request's LoRA adapter",
    fault=(
        "With LoRA enabled, a partial chunk or a merged prefill ends the engine, and with draft "
        "tokens a request gets its neighbour's adapter."
    ),
    why="The plugin's masks assume one row of tokens and one of logits for each request.",
    change="The masks are made from the tokens that each request has in the forward pass.",
    retire="When the plugin's masks follow the layout of its batches.",
    rules=[
        Extend(RUNNER, "lora.rows.LoraRows", replaces={"_configure_lora": "dbc92c498820"}),
        Pin(RUNNER / "create_lora_mask", "b02c4b1c9989"),
        Needs("vllm.lora.layers", "LoRAMapping"),
        Patch(
            RUNNER / "sample_tokens",
            """
              $step = self.scheduler_output

              for ($_, ($ids, $*_, $with_logits)) in $_:
                  $*_
                  ($_, $_) = self._configure_lora($*_)
                  $*_

            - self._configure_lora($tokens, self.requests, $ids, True)
            + self._configure_lora($tokens, $ids, True, $step.num_scheduled_tokens, $with_logits)

            - self._configure_lora($decoded, self.requests, $decoding, False)
            + self._configure_lora($decoded, $decoding, False, $step.num_scheduled_tokens)
            """,
        ),
        _leave_unified_attention,
    ],
)
