"""vLLM's Transformers backend takes one flat row, and Intel's runner has one for each request."""

from ...recipes import RUNNER, Needs, Patch, recipe

TRANSFORM = recipe(
    id="plugin-transformers-backend",
    summary="Serve models through vLLM's Transformers backend",
    fault="Such a model ends the engine with a RuntimeError about shapes, once two requests meet.",
    why=(
        "The plugin's batches have a row for each request, and that backend takes a single row. "
        "Later releases use it for Qwen2, Phi and many more."
    ),
    change="The inputs of such a model are flattened.",
    retire="When the plugin flattens them itself.",
    rules=[
        Patch(
            RUNNER / "load_model",
            """
            + $flat_models.flatten_for_backend(self.model)
              apply_model_specific_patches($*_)
            """,
        ),
        Needs("vllm.model_executor.models.transformers.base.Base", "forward"),
    ],
)
