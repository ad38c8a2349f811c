"""`LogitBiasState` needs Triton and unified memory, and Gaudi has neither.

The PyTorch code must mean what each release's kernel means, so every function whose meaning it
relies on is recognised by its fingerprint. For a new one: read upstream's change, port it, add
the fingerprint from the drift report, and add the release to the oracle tests.
"""

import ast
from collections.abc import Collection

from forge import Context, Editor, Example, Transform, syntax

KERNEL_FILE = "vllm/v1/worker/gpu/sample/logit_bias.py"
BUFFER_FILE = "vllm/v1/worker/gpu/buffer_utils.py"

# Stop tokens are masked while `pos + lookahead < min_len`.
LOOKAHEAD_BY_KERNEL = {
    "ab24b822b653": 0,  # 0.17.1
    "7da227530f43": 1,  # 0.24.0
    "aa9d163bf134": 1,  # 0.25.0: barriers
    "3564fc709567": 1,  # 0.26.0: spells out that the bias is added in fp32
    "72dad87b7904": 1,  # 0.29.0: restores stop tokens where no token is left
}
LAUNCHERS = {"1d2bbf32b4af", "d5781a9665b4"}
LAUNCHING_METHODS = {"1f0311724b94", "915c392ea207", "6f51a9677dda"}
STAGED_WRITES = {
    "StagedWriteTensor.stage_write": {"d1609f8c62ef", "ac660526dde3", "c0c73b563e35"},
    "StagedWriteTensor.stage_write_elem": {"aaec2d42f60a", "34bc244c6ef6", "f3db138e3cb9"},
    "StagedWriteTensor.apply_write": {
        *("39c15daa97b8", "ec74cf645247", "f71aaa7f177e"),
        *("180af2747c28", "c10902474c90", "ba42655b3739"),
    },
    "_apply_write_kernel": {"1ba80b33d100", "17ad8f612a8f", "54080a39a3a3", "d81fb63a6545"},
}
_RESTORE, _RESTORE_WANTED = "restore_when_all_masked", "check_all_masked_rows"


def rewrite(context: Context) -> None:
    context.each(_copy_buffers, _scatter_writes, _replace_kernel)


def _copy_buffers(context: Context) -> None:
    file = context.file(BUFFER_FILE)
    constructor = file.function("UvaBuffer.__init__")
    if file.uses_runtime(constructor, "buffers") or _pool_falls_back(file):
        return
    stored = {
        n.attr for n in syntax.find(constructor, ast.Attribute) if isinstance(n.ctx, ast.Store)
    }
    if stored != {"cpu", "np", "uva"} or len(syntax.parameters(constructor)) != 3:
        raise file.drift(constructor, "a buffer of a size and dtype that sets cpu, np and uva")
    copy = file.function("UvaBufferPool.copy_to_uva")
    views = [node for node in syntax.find(copy, ast.Attribute) if node.attr == "uva"]
    returned = [
        node
        for result in syntax.find(copy, ast.Return)
        for node in syntax.find(result, ast.Attribute)
    ]
    if len(views) != 1 or views[0] not in returned:
        raise file.drift(copy, "one use of the buffer's uva, in what is returned")
    buffers = file.runtime("buffers")
    call = f"{buffers}.init_copied_buffer({', '.join(syntax.parameters(constructor))})"
    file.insert_first(constructor, _on_hpu(file, call, "return"))
    file.replace(views[0].value, f"{buffers}.uploaded({file.code(views[0].value)})")


def _pool_falls_back(file: Editor) -> bool:
    """Whether upstream itself copies explicitly where there is no unified memory."""
    for choice in syntax.find(file.function("UvaBufferPool.__init__"), ast.IfExp):
        match choice:
            case ast.IfExp(test=ast.Call(func=test), orelse=fallback):
                names = file.resolve(test), file.resolve(fallback)
                asks = "vllm.utils.platform_utils.is_uva_available"
                if names == (asks, f"{file.name}.NonUvaBuffer"):
                    return True
    return False


def _scatter_writes(context: Context) -> None:
    file = context.file(BUFFER_FILE)
    method = file.function("StagedWriteTensor.apply_write")
    if file.uses_runtime(method, "buffers"):
        return
    for name, known in STAGED_WRITES.items():
        _recognise(file, file.function(name), known)
    call = f"{file.runtime('buffers')}.apply_write_in_torch(self)"
    file.insert_first(method, _on_hpu(file, call, "return"))


def _replace_kernel(context: Context) -> None:
    file = context.file(KERNEL_FILE)
    kernel = _recognise(file, file.function("_bias_kernel"), LOOKAHEAD_BY_KERNEL)
    launcher = file.function("apply_logit_bias")
    if file.uses_runtime(launcher, "sampling.logit_bias"):
        return
    _recognise(file, launcher, LAUNCHERS)
    lookahead = f"lookahead={LOOKAHEAD_BY_KERNEL[kernel]}"
    _guard_launcher(file, launcher, lookahead)
    calls = file.calls(f"{file.name}.apply_logit_bias")
    if not calls:
        raise file.drift(launcher, "a call of apply_logit_bias in LogitBiasState", "none")
    for call in calls:
        _guard_call(file, call, lookahead)


def _guard_launcher(file: Editor, launcher: ast.FunctionDef, lookahead: str) -> None:
    names = syntax.parameters(launcher)
    arguments = [name for name in names if name not in (_RESTORE, _RESTORE_WANTED)]
    if _RESTORE in names:
        arguments.append(f"restore={_RESTORE} if {_RESTORE_WANTED} else None")
    call = _call(f"{file.runtime('sampling.logit_bias')}.apply_tables", *arguments, lookahead)
    file.insert_first(launcher, _on_hpu(file, call, "return"))


def _guard_call(file: Editor, call: ast.Call, lookahead: str) -> None:
    """The state knows on the host which rows and stages are in use; its launcher does not."""
    method, statement = file.enclosing(call, ast.FunctionDef), file.parent(call)
    if method is None or not isinstance(statement, ast.Expr):
        raise file.drift(call, "a launch that is a statement of a method")
    _recognise(file, method, LAUNCHING_METHODS)
    # Each known method starts with `if not np.any(self.use_logit_bias[SLOTS]): return ...`.
    host_slots, leave = (
        syntax.find(method, ast.Subscript)[0].slice,
        syntax.find(method, ast.Return)[0],
    )
    logits, slots, pos = call.args[:3]
    arguments = map(ast.unparse, (logits, slots, host_slots, pos))
    code = _call(
        f"{file.runtime('sampling.logit_bias')}.apply_state", "self", *arguments, lookahead
    )
    file.insert_before(statement, _on_hpu(file, code, ast.unparse(leave)))


def _recognise(file: Editor, function: ast.FunctionDef, known: Collection[str]) -> str:
    found = syntax.fingerprint(function)
    if found not in known:
        expected = f"a version of {function.name} that has been ported to PyTorch"
        raise file.drift(function, expected, f"one with the fingerprint {found}")
    return found


def _call(function: str, *arguments: str) -> str:
    return f"{function}(\n" + "".join(f"        {argument},\n" for argument in arguments) + "    )"


def _on_hpu(file: Editor, *statements: str) -> str:
    return "\n    ".join([f"if {file.runtime('device')}.is_hpu():", *statements])


TRANSFORM = Transform(
    id="logit-bias",
    summary="Run logit_bias, allowed_token_ids and min_tokens without Triton or unified memory",
    fault="RuntimeError: UVA is not available",
    why=(
        "LogitBiasState keeps its tables in memory that host and device share, fills them with "
        "one Triton kernel and applies them with another. Gaudi has neither."
    ),
    change=(
        "On Gaudi the buffers are copied explicitly, staged writes become one scatter, and a "
        "PyTorch kernel with static shapes gives the same bits as that release's Triton kernel. "
        "Other platforms run upstream's code. Intel's plugin needs plugin-sampler as well."
    ),
    retire="When vLLM's sampler state has a PyTorch path for platforms without Triton.",
    example=Example(
        path=BUFFER_FILE,
        before="""\
import torch


class UvaBuffer:
    def __init__(self, shape, dtype):
        self.cpu = torch.zeros(shape, dtype=dtype, pin_memory=True)
        self.np, self.uva = self.cpu.numpy(), device_view(self.cpu)


class UvaBufferPool:
    def __init__(self, shape, dtype):
        self.buffer = UvaBuffer(shape, dtype)

    def copy_to_uva(self, values):
        self.buffer.np[:] = values
        return self.buffer.uva
""",
        after="""\
import torch
from vllm._forge import buffers as forge_buffers
from vllm._forge import device as forge_device


class UvaBuffer:
    def __init__(self, shape, dtype):
        if forge_device.is_hpu():
            forge_buffers.init_copied_buffer(self, shape, dtype)
            return
        self.cpu = torch.zeros(shape, dtype=dtype, pin_memory=True)
        self.np, self.uva = self.cpu.numpy(), device_view(self.cpu)


class UvaBufferPool:
    def __init__(self, shape, dtype):
        self.buffer = UvaBuffer(shape, dtype)

    def copy_to_uva(self, values):
        self.buffer.np[:] = values
        return forge_buffers.uploaded(self.buffer).uva
""",
    ),
    files=(KERNEL_FILE, BUFFER_FILE),
    triggers=("_bias_kernel", "UvaBuffer"),
    rewrite=rewrite,
)
