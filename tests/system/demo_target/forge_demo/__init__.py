from pathlib import Path

from forge import Context, Distribution, Example, Target, Transform


def rewrite(context: Context) -> None:
    for file in context.files():
        for use in file.uses("torch.cuda.synchronize"):
            if file.call_of(use):
                file.replace(use, f"{file.runtime('waiting')}.synchronize")
            else:
                file.leave(use, "it is no call")


SYNCHRONIZE = Transform(
    id="synchronize",
    summary="Wait for any accelerator, not only for CUDA",
    fault="AssertionError: Torch not compiled with CUDA enabled",
    why="vLLM names CUDA where any device would do.",
    change="The calls go to a helper that asks torch for its accelerator.",
    retire="When vLLM no longer calls torch.cuda.synchronize.",
    example=Example("vllm/a.py", "torch.cuda.synchronize()", "forge_waiting.synchronize()"),
    files=("vllm/*",),
    triggers=("synchronize",),
    rewrite=rewrite,
)

TARGET = Target(
    name="demo",
    label="demo",
    default_release="0.26.0",
    runtime=Path(__file__).parent / "runtime",
    distribution=Distribution(
        name="vllm",
        package="vllm",
        transforms=(SYNCHRONIZE,),
        drops=lambda path: path.endswith((".so", "/vllm-rs")),
    ),
)
