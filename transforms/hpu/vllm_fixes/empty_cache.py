"""vLLM releases memory through torch's accelerator API, which Gaudi's allocator lacks."""

import ast

from forge import Context, Example, Transform

from ..rules.files import is_vendor_code

PLATFORM_CALL = "vllm.platforms.current_platform.empty_cache"
# No helper's name holds a trigger, so a rewritten file is not parsed again.
HELPERS = {
    "torch.accelerator.empty_cache": "release_cache",
    "torch.accelerator.memory.empty_cache": "release_cache",
    "torch.accelerator.empty_host_cache": "release_host_cache",
    "torch.accelerator.memory.empty_host_cache": "release_host_cache",
    "torch.cuda.empty_cache": "release_cuda_cache",
    "torch.cuda.memory.empty_cache": "release_cuda_cache",
    "torch._C._host_emptyCache": "release_cuda_host_cache",
    PLATFORM_CALL: "release_platform_cache",
}


def rewrite(context: Context) -> None:
    for file in context.files(unless=is_vendor_code):
        for use in file.uses(*HELPERS):
            name = str(file.resolve(use))
            is_assigned = isinstance(getattr(use, "ctx", None), ast.Store)
            if file.call_of(use):
                file.replace(use, f"{file.runtime('memory')}.{HELPERS[name]}")
            # Reading the platform's attribute is how upstream tests it for None.
            elif not is_assigned and name != PLATFORM_CALL:
                context.report(file.drift(use, f"a direct call of {name}"))


TRANSFORM = Transform(
    id="empty-cache",
    summary="Release cached memory through the platform, not torch's accelerator API",
    fault=(
        "`RuntimeError: Allocator for hpu is not a DeviceAllocator` at clean-up and, from vLLM "
        "0.32, while loading any model."
    ),
    why="Gaudi's allocator lacks the interface behind `torch.accelerator.empty_cache`.",
    change=(
        "Every such call in shared code goes to a helper. On Gaudi that calls the platform's "
        "`empty_cache`, if there is one; elsewhere it makes the original call."
    ),
    retire="When Habana's allocator implements torch's `DeviceAllocator`.",
    example=Example(
        path="vllm/distributed/parallel_state.py",
        before="""
            import torch


            def shut_down():
                torch.accelerator.empty_cache()
        """,
        after="""
            import torch
            from vllm._forge import memory as forge_memory


            def shut_down():
                forge_memory.release_cache()
        """,
    ),
    files=("vllm/*",),
    triggers=("empty_cache", "empty_host_cache", "_host_emptyCache"),
    rewrite=rewrite,
)
