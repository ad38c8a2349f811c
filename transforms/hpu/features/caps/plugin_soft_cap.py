"""Intel's attention is given a soft cap for its scores, and does not read it."""

from forge import Context

from ...recipes import ATTENTION, Patch, Place, recipe

SETTINGS = Place("vllm_gaudi/extension/features.py", "get_features")


def _expect_no_use(context: Context) -> None:
    for use in (ATTENTION / "__init__").find(context, "$it", it="logits_soft_cap"):
        file = context.file(ATTENTION.path)
        context.report(file.drift(use.node, "attention that ignores logits_soft_cap"))


TRANSFORM = recipe(
    id="plugin-soft-cap",
    summary="Cap the scores of attention where the model asks for it",
    fault="Gemma 2 answers without its cap.",
    why="The plugin drops the argument, and Gaudi's fused attention has none for it.",
    change="The scores are capped, and such a model's prompts go through the plain attention.",
    retire="When the plugin reads the cap.",
    rules=[
        _expect_no_use,
        Patch(
            SETTINGS,
            """
            - Value("fsdpa_impl", $usable, $*rest)
            + Value("fsdpa_impl", All($usable, $scores.model_has_none), $*rest)
            """,
        ),
        Patch(
            ATTENTION / "__init__",
            """
              self.prefill_impl = $_
            + self.soft_cap = $scores.checked(logits_soft_cap, self.prefill_impl)
            """,
        ),
        Patch(
            ATTENTION / "common_attention_args",
            """
            - self.matmul_qk
            + $scores.capped(self.matmul_qk, self.soft_cap)
            """,
        ),
    ],
)
