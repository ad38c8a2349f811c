"""vLLM's scheduler can speak to either of two model runners, and Intel's is like the first."""

from forge import Context, Example, Transform

from ...recipes import PACKAGE

VARIABLE = "VLLM_USE_V2_MODEL_RUNNER"


def rewrite(context: Context) -> None:
    envs = context.main.workspace.sources.get("vllm/envs.py")
    if envs is not None and VARIABLE.encode() not in envs:
        context.not_needed("vLLM has no choice of model runners")
        return
    file = context.file(PACKAGE.path)
    code = f'$os.environ["{VARIABLE}"] = "0"'
    file.insert_first(file.function("register"), code, os=file.imported("os"))


TRANSFORM = Transform(
    id="plugin-runner-version",
    summary="Have the scheduler speak to Intel's runner as to vLLM's first one",
    fault="Where vLLM can use Triton, a preempted request goes on with garbage tokens.",
    why=(
        "vLLM then chooses its second model runner, and the scheduler sends a preempted request "
        "as a new one. The plugin's runner is used all the same, and loses the output so far."
    ),
    change=f"The plugin sets `{VARIABLE}=0` when vLLM loads it.",
    retire="When no supported vLLM has that variable.",
    example=Example(
        path=PACKAGE.path,
        before="""
            import os


            def register():
                return "HpuPlatform"
        """,
        after=f"""
            import os


            def register():
                os.environ["{VARIABLE}"] = "0"
                return "HpuPlatform"
        """,
    ),
    files=(PACKAGE.path,),
    rewrite=rewrite,
)
