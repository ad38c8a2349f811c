"""The plugin batches the prompts of a hybrid model, whose Mamba layers take one at a time."""

from forge import Context, syntax

from ...recipes import RUNNER, Extend, Unless, recipe

GUARDS = [f"if self.num_mamba_like_layers{test}:\n    return False" for test in ("", " > 0")]


def _never_merges(context: Context) -> bool:
    file, can_merge = (RUNNER / "_can_merge_prefill_contents").open(context)
    assert can_merge
    first = syntax.effective(can_merge.body)[0]
    return any(match.node is first for guard in GUARDS for match in file.find(guard, first))


TRANSFORM = recipe(
    id="plugin-hybrid-prefill",
    summary="Prefill a hybrid model's prompts one at a time",
    fault="With a Granite hybrid and `VLLM_PROMPT_BS_BUCKET_MAX=4`, two prompts end the engine.",
    why="The runner puts prompts into one batch, and its Mamba layers take a single sequence.",
    change="The runner gives each prompt of a model with Mamba layers a forward pass of its own.",
    retire="When the oldest supported plugin has that rule. Intel's main has it.",
    not_needed="the runner never merges the prompts of a model with Mamba layers",
    files=(RUNNER.path,),
    rules=[
        Unless(_never_merges, Extend(RUNNER, "hybrid.prompts.OneHybridPrompt")),
    ],
)
