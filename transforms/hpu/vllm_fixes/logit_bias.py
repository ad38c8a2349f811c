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
    "708bbe1c0dda": 0,  # 0.17.1
    "d13c2c590b5f": 1,  # 0.24.0
    "9fbe60c0e81f": 1,  # 0.25.0: barriers
    "818cfe716fe5": 1,  # 0.26.0: spells out that the bias is added in fp32
    "5871bb27a303": 1,  # 0.29.0: restores stop tokens where no token is left
}
RESTORES_BY_LAUNCHER = {"255be2ed94cd": False, "7db069871cb0": True}
LAUNCHING_METHODS = {"0484ce52b17b", "8d0c56c5b795", "3d90470e4156"}
BUFFERS = {"888d5c18e848"}
STAGED_WRITES = {
    "StagedWriteTensor.stage_write": {"8a88a12216ad", "1c7bfe601078", "c65f064775b6"},
    "StagedWriteTensor.stage_write_elem": {"37587ef926fc", "bfd8fdbd2583", "18c91e405298"},
    "StagedWriteTensor.apply_write": {
        "ebb5ee778e49",
        "5e67807140be",
        "e3382ce7faca",
        "8cbcb618aed4",
        "7e05e349bebc",
        "5f935a11d7ca",
    },
    "_apply_write_kernel": {"82ef37269ada", "ba464c6cbda6", "2ce2111a35c1", "82415e9a8d06"},
}

# What the helper takes each of the state's tables to be.
TABLES = {
    "UvaBackedTensor": (
        "num_allowed_token_ids",
        "num_logit_bias",
        "num_stop_token_ids",
        "min_lens",
    ),
    "StagedWriteTensor": (
        "allowed_token_ids",
        "logit_bias_token_ids",
        "logit_bias",
        "stop_token_ids",
    ),
}

INSTEAD_OF_LAUNCHER = """
    if $device.is_hpu():
        $logit_bias.apply_tables(
            $*arguments,
            lookahead=$lookahead,
        )
        return
"""
INSTEAD_OF_RESTORING_LAUNCHER = """
    if $device.is_hpu():
        $logit_bias.apply_tables(
            $*arguments,
            $stop_ids,
            restore=$restore if $is_wanted else None,
            lookahead=$lookahead,
        )
        return
"""
INSTEAD_OF_LAUNCH = """
    if $device.is_hpu():
        $logit_bias.apply_state(
            $state,
            $logits,
            $slots,
            $host_slots,
            $pos,
            lookahead=$lookahead,
        )
        $leave
"""


def rewrite(context: Context) -> None:
    context.needs("vllm.platforms.interface.Platform", "device_type")
    context.each(_copy_buffers, _scatter_writes, _replace_kernel, _expect_tables)
    if not context.outcome.drift:
        context.account_for("_uva_buf", "_uva_bufs", "_bias_kernel")
        ours = (KERNEL_FILE, BUFFER_FILE)
        context.account_for("get_accelerator_view_from_cpu_tensor", unless=lambda p: p not in ours)


def _copy_buffers(context: Context) -> None:
    file = context.file(BUFFER_FILE)
    pool = file.function("UvaBufferPool.__init__")
    constructor = file.function("UvaBuffer.__init__")
    file.accept(file.parent(pool), constructor)  # type: ignore[arg-type]
    file.accept(*(m.node for m in file.find("$_._uva_buf = $_") + file.find("$_._uva_buf.uva")))
    # From 0.30, upstream itself copies explicitly where there is no unified memory.
    if file.find("$_ if vllm.utils.platform_utils.is_uva_available() else NonUvaBuffer", pool):
        return
    _recognise(file, constructor, BUFFERS)
    code = "if $device.is_hpu():\n    $buffers.init_copied_buffer($*arguments)\n    return"
    file.insert_first(constructor, code, arguments=syntax.parameters(constructor))

    views = [view for view in file.find("$buffer.uva") if isinstance(view.node.ctx, ast.Load)]
    for view in views:
        # A `StagedWriteTensor` writes to the device's side alone.
        if not file.find("$_.gpu = $_._uva_buf.uva", view.statement):
            _expect_filled(file, view.statement)
            file.replace(view["buffer"], "$buffers.uploaded($_)")
    copy = file.function("UvaBufferPool.copy_to_uva")
    if not any(copy in file.ancestors(view.node) for view in views):
        raise file.drift(copy, "a use of the buffer's uva in copy_to_uva")


def _expect_filled(file: Editor, statement: ast.stmt) -> None:
    """The upload is made where the view is taken, so nothing may fill the buffer later."""
    function = file.enclosing(statement, ast.FunctionDef)
    later = [s for s in syntax.find(function or file.tree, ast.stmt) if s.lineno > statement.lineno]
    is_last = all(isinstance(s, ast.Return | ast.If | ast.Assert) for s in syntax.effective(later))
    if not (
        function and function.name != "__init__" and (is_last or isinstance(statement, ast.Return))
    ):
        raise file.drift(statement, "the buffer's uva taken last, once the buffer is filled")


def _scatter_writes(context: Context) -> None:
    file = context.file(BUFFER_FILE)
    for name, known in STAGED_WRITES.items():
        _recognise(file, file.function(name), known)
    staged = [f"_staged_write_{part}" for part in ("indices", "starts", "contents", "cu_lens")]
    context.needs(f"{file.name}.StagedWriteTensor", "gpu", "clear_staged_writes", *staged)
    method = file.function("StagedWriteTensor.apply_write")
    code = "if $device.is_hpu():\n    $buffers.apply_write_in_torch($tensor)\n    return"
    file.insert_first(method, code, tensor=syntax.parameters(method)[0])


def _replace_kernel(context: Context) -> None:
    file = context.file(KERNEL_FILE)
    kernel, launcher = file.function("_bias_kernel"), file.function("apply_logit_bias")
    lookahead = LOOKAHEAD_BY_KERNEL[_recognise(file, kernel, LOOKAHEAD_BY_KERNEL)]
    names = syntax.parameters(launcher)
    file.accept(launcher)
    context.needs("vllm.v1.worker.gpu.buffer_utils.UvaBackedTensor", "np", "gpu")
    if RESTORES_BY_LAUNCHER[_recognise(file, launcher, RESTORES_BY_LAUNCHER)]:
        last = dict(zip(("restore", "stop_ids", "is_wanted"), names[-3:], strict=True))
        code = INSTEAD_OF_RESTORING_LAUNCHER
        file.insert_first(launcher, code, arguments=names[:-3], lookahead=lookahead, **last)
    else:
        file.insert_first(launcher, INSTEAD_OF_LAUNCHER, arguments=names, lookahead=lookahead)

    # The state knows on the host which rows and stages are in use; its launcher does not.
    launches = file.find("apply_logit_bias($logits, $slots, $pos, $*_)")
    if not launches:
        raise file.drift(launcher, "a call of apply_logit_bias in LogitBiasState", "none")
    for launch in launches:
        method = file.enclosing(launch.node, ast.FunctionDef) or launcher
        _recognise(file, method, LAUNCHING_METHODS)
        # Each known method starts by returning where no row uses the state.
        test = file.find("$state.use_logit_bias[$host_slots]", syntax.effective(method.body)[0])[0]
        leave = syntax.find(method, ast.Return)[0]
        launch.insert_before(INSTEAD_OF_LAUNCH, **test.captures, leave=leave, lookahead=lookahead)


def _expect_tables(context: Context) -> None:
    """The helper keeps its indices for as long as no staged write was applied."""
    file = context.file(KERNEL_FILE)
    for kind, names in TABLES.items():
        for name in names:
            file.one(f"self.{name} = {kind}($*_)", file.function("LogitBiasState.__init__"))
    for name in TABLES["StagedWriteTensor"]:
        file.one(f"self.{name}.apply_write()", file.function("LogitBiasState.apply_staged_writes"))
    for view in file.find("self.$_.gpu"):
        if not file.find("apply_logit_bias($*_)", view.statement):
            raise file.drift(view.node, "tables that change only through staged writes")


def _recognise(file: Editor, function: ast.FunctionDef, known: Collection[str]) -> str:
    return file.recognise(function, known, f"a version of {function.name} that has been ported")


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
from vllm._forge import device as forge_device
from vllm._forge.sampling import buffers as forge_buffers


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
    files=(KERNEL_FILE, BUFFER_FILE, "vllm/v1/worker/*"),
    triggers=("_bias_kernel", "UvaBuffer"),
    rewrite=rewrite,
)
