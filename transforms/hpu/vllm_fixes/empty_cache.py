"""vLLM releases memory through torch's accelerator API, which Gaudi's allocator lacks."""

import ast

from forge import Context, Editor, Example, Transform, syntax

from ..rules.files import is_vendor_code

WORDS = ("empty_cache", "empty_host_cache", "_host_emptyCache")
BASE_PLATFORM = "vllm/platforms/interface.py"
PLATFORM_CALL = "vllm.platforms.current_platform.empty_cache"
# No helper's name holds one of those words, so a rewritten file is not parsed again.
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
OTHER_DEVICES = ("torch.xpu.", "torch.mps.", "torch.mtia.", "torch.npu.")


def rewrite(context: Context) -> None:
    for file in context.files(unless=is_vendor_code, outlined=True):
        for use in file.uses(*HELPERS):
            function = file.enclosing(use, ast.FunctionDef)
            if file.path == BASE_PLATFORM and function and function.name == "empty_cache":
                context.report(file.drift(use, "no such call in the method that the helper calls"))
            if file.call_of(use):
                file.replace(use, "$memory.$helper", helper=HELPERS[str(file.resolve(use))])
            elif _is_never_called(file, use):
                file.accept(use)
            else:
                context.report(file.drift(use, f"a direct call of {file.resolve(use)}"))
                file.accept(use)
        file.accept(*(node for node in file.mentions(*WORDS) if _is_another(context, file, node)))
    context.account_for(*WORDS, unless=is_vendor_code)


def _is_never_called(file: Editor, use: ast.expr) -> bool:
    """It is overwritten or tested, or it goes into a local variable, whose uses are seen."""
    match file.parent(use):
        case ast.Compare() | ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("callable" | "bool")):
            return True
        case ast.If(test) | ast.IfExp(test) | ast.Assert(test):
            return use is test
        case ast.BoolOp() as outer:
            return _is_never_called(file, outer)
        case ast.NamedExpr() as outer:
            return bool(file.assigned_to(use)) and _is_never_called(file, outer)
    is_local = file.assigned_to(use) and file.enclosing(use, ast.FunctionDef)
    return bool(is_local) or isinstance(getattr(use, "ctx", None), ast.Store)


def _is_another(context: Context, file: Editor, node: ast.expr) -> bool:
    """Something of the same name: another device's function, a flag, or a method of vLLM's."""
    name = file.resolve(node) or ""
    match node:
        case ast.Name() if not file.call_of(node):
            return name != node.id
        case ast.Attribute(ctx=ast.Store()):
            return True
        case ast.Attribute(owner, method) if not name.startswith(("torch.", "vllm.platforms.")):
            words = {syntax.word_of(part) or "" for part in ast.walk(file.value(owner))}
            is_device = any(k in w for w in words for k in ("torch", "device", "platform", "accel"))
            is_own = any(context.files(f"def {method}(", unless=is_vendor_code))
            return not is_device and bool(name or is_own or not file.call_of(node))
    return name.startswith(OTHER_DEVICES) or name == f"{file.name}.{syntax.word_of(node)}"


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
    triggers=WORDS,
    rewrite=rewrite,
)
