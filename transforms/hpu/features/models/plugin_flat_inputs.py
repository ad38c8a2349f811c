"""vLLM's models take one flat row, and Intel's runner flattens only for a list of their names."""

from ...recipes import MIXER, ROTARY, RUNNER, Everywhere, Patch, Wherever, recipe

TRANSFORM = recipe(
    id="plugin-flat-inputs",
    summary="Give each of vLLM's models its tokens in one row",
    fault="gpt-oss, Phi-3 with `longrope` and many more end the engine with an error about shapes.",
    why="The plugin's batches have a row for each request, and most models' code takes none.",
    change="Only Llama, for which Intel has tuned, and the plugin's own models keep the rows.",
    retire="When the plugin flattens them itself.",
    rules=[
        Patch(
            RUNNER / "load_model",
            """
              apply_model_specific_patches($*_)
            + if not self.is_pooling_model:
            +     $flat_models.flatten_for_native(self.model)
            """,
        ),
        Everywhere(
            ROTARY,
            """
            - $positions.shape[0] * $positions.shape[1]
            + $positions.numel()
            """,
        ),
        Wherever(
            MIXER / "forward",
            """
            - if get_forward_context().attn_metadata.is_prompt:
            -     $out = $out.view(1, $*_)
            - else:
            -     $out = $out.view($*_)
            """,
        ),
    ],
)
