"""vLLM asks a checkpoint for every weight of a model, also for those that it never reads."""

from forge import Context, Example, Transform

LOADER = "vllm/model_executor/model_loader/default_loader.py"


def rewrite(context: Context) -> None:
    for wanted in context.file(LOADER).find("{$name for $name, $_ in $model.named_parameters()}"):
        wanted.replace("$_ - $unused_norms.of($model)")


TRANSFORM = Transform(
    id="unused-norms",
    summary="Load a checkpoint that lacks only norms which the model never calls",
    fault="`Following weights were not initialized`, for a Gemma 4 that transformers has saved.",
    why="transformers saves no norm for the keys of a layer that makes none, and vLLM has one.",
    change="The loader does not ask for those, nor for their like in Gemma 3n and A.X K1.",
    retire="When vLLM's models make only the norms that they call.",
    example=Example(
        path=LOADER,
        before="""
            def track(model):
                wanted = {name for name, _ in model.named_parameters()}
        """,
        after="""
            from vllm._forge import unused_norms as forge_unused_norms
            def track(model):
                wanted = {name for name, _ in model.named_parameters()} - forge_unused_norms.of(model)
        """,  # noqa: E501
    ),
    files=(LOADER,),
    rewrite=rewrite,
)
