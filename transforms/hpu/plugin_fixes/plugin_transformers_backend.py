"""vLLM's Transformers backend takes one flat row, and Intel's runner has one for each request."""

from forge import Context, Example, Transform

from ..rules.runner import RUNNER_FILE


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    load = file.function("HPUModelRunner.load_model")
    patches = file.one("apply_model_specific_patches($*_)", load)
    patches.insert_before("$flat_models.flatten_inputs(self.model)")
    context.needs("vllm.model_executor.models.transformers.base.Base", "forward")


TRANSFORM = Transform(
    id="plugin-transformers-backend",
    summary="Serve models through vLLM's Transformers backend",
    fault="Such a model ends the engine with a RuntimeError about shapes, once two requests meet.",
    why=(
        "The plugin's batches have a row for each request, and that backend takes a single row. "
        "Later releases use it for Qwen2, Phi and many more."
    ),
    change="The inputs of such a model are flattened.",
    retire="When the plugin flattens them itself.",
    example=Example(
        path=RUNNER_FILE,
        before="""
            import torch


            class HPUModelRunner:
                def load_model(self):
                    apply_model_specific_patches(self)
        """,
        after="""
            import torch
            from vllm._forge import flat_models as forge_flat_models


            class HPUModelRunner:
                def load_model(self):
                    forge_flat_models.flatten_inputs(self.model)
                    apply_model_specific_patches(self)
        """,
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)
