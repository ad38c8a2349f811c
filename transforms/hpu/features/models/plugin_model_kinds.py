"""The plugin gives some care only to the models that Intel has run, by their names."""

from ...recipes import EXPERTS, PLATFORM, RUNNER, Delete, Everywhere, Patch, When, recipe
from ...rules.tags import OLDER_TAG, is_current

TRANSFORM = recipe(
    id="plugin-model-kinds",
    summary="Tell a model's kind by its config, not by its name",
    fault=(
        "Qwen3-Next with `--block-size 64` ends the engine. Gemma 4 is wrong after a chunk, if its "
        "window does not end with a block."
    ),
    why="Only Qwen3.5's blocks are reset, and only Gemma 4's context is cut, to too few blocks.",
    change=(
        "Each hybrid gets blocks that fit, and each window the blocks that it sees. Mamba layers, "
        "experts with biases and unlike layers are known by the config."
    ),
    retire="When the plugin asks the config.",
    not_needed=OLDER_TAG,
    rules=[
        When(
            is_current,
            Patch(
                PLATFORM,
                """
                - is_qwen3_5_hybrid_model($model)
                + $model is not None and $model.is_hybrid

                - getattr(getattr($model, "hf_config", $_), "model_type", $_) == "granitemoehybrid"
                + $kinds.has_mamba($model)

                - getattr($other.hf_config, "model_type", None) == "granitemoehybrid"
                + $kinds.has_mamba($other)
                """,
            ),
            Patch(PLATFORM.module, "- QWEN3_5_HYBRID_ARCHS = $_"),
            Delete(PLATFORM.module, {"is_qwen3_5_hybrid_model": "4a9200f12709"}),
            Patch(
                RUNNER / "__init__",
                """
                - $model.hf_config.model_type != "granitemoehybrid"
                + not $kinds.has_mamba($model)
                """,
            ),
            Patch(
                RUNNER / "load_model",
                """
                  apply_model_specific_patches(self)
                + self._has_heterogeneous_layers = $kinds.has_unlike_layers(self.model_config)
                """,
            ),
            Patch(
                RUNNER / "_form_prefill_batch",
                """
                - $most = self.sliding_window // self.attn_block_size + 1
                + $most = -(-self.sliding_window // self.attn_block_size) + 1

                - $has_window and self._get_model_type() == "gemma4" and $count > 0
                + $has_window and $count > $most

                - $has_window and self._get_model_type() == "gemma4"
                + $has_window
                """,
            ),
            Everywhere(
                EXPERTS,
                """
                - self.model_type == "gpt_oss"
                + self.moe.has_bias

                - self.model_type in ["gpt_oss"]
                + self.moe.has_bias
                """,
            ),
        )
    ],
)
