"""The plugin batches the prompts of a hybrid model, whose Mamba layers take one at a time."""

import ast

from forge import Context, Editor, Example, Transform, syntax

from ..rules.runner import RUNNER, RUNNER_FILE, mamba_layer_count


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    can_merge = file.function("HPUModelRunner._can_merge_prefill_contents")
    count = mamba_layer_count(file)
    if _never_merges(file, can_merge, count):
        context.not_needed("the runner never merges the prompts of a model with Mamba layers")
        return
    for mention in file.find("self.$count", can_merge, count=count):
        raise file.drift(mention.node, "no rule for Mamba layers, or one that never merges")
    # The first prompt joins the empty batch that the runner begins with.
    guard = "if self.$count and $batch.req_ids:\n    return False"
    file.insert_first(can_merge, guard, count=count, batch=syntax.parameters(can_merge)[1])
    context.needs(RUNNER, count)
    context.needs("vllm_gaudi.v1.worker.hpu_model_runner.BatchContents", "req_ids")


def _never_merges(file: Editor, can_merge: ast.FunctionDef, count: str) -> bool:
    first = syntax.effective(can_merge.body)[0]
    guards = [f"if self.{count}{test}:\n    return False" for test in ("", " > 0")]
    return any(match.node is first for guard in guards for match in file.find(guard, first))


TRANSFORM = Transform(
    id="plugin-hybrid-prefill",
    summary="Prefill a hybrid model's prompts one at a time",
    fault="With a Granite hybrid and `VLLM_PROMPT_BS_BUCKET_MAX=4`, two prompts end the engine.",
    why="The runner puts prompts into one batch, and its Mamba layers take a single sequence.",
    change="The runner gives each prompt of a model with Mamba layers a forward pass of its own.",
    retire="When the oldest supported plugin has that rule. Intel's main has it.",
    example=Example(
        path=RUNNER_FILE,
        before="""
            class HPUModelRunner:
                num_mamba_like_layers = 0

                def _can_merge_prefill_contents(self, batch, prompt):
                    return self.fits(batch, prompt)
        """,
        after="""
            class HPUModelRunner:
                num_mamba_like_layers = 0

                def _can_merge_prefill_contents(self, batch, prompt):
                    if self.num_mamba_like_layers and batch.req_ids:
                        return False
                    return self.fits(batch, prompt)
        """,
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)
