"""Where vLLM has moved what the plugin imports, and what several ports do."""

import ast
from collections.abc import Iterator, Mapping

import libcst as cst

from forge import Context, Editor

from .runner import RUNNER_FILE

EXPERTS_FILE = "vllm_gaudi/ops/hpu_fused_moe.py"
WORKER_FILE = "vllm_gaudi/v1/worker/hpu_worker.py"
MODELS_FILE = "vllm_gaudi/models/__init__.py"
PLATFORM_FILE = "vllm_gaudi/platform.py"

_MOE = "vllm.model_executor.layers.fused_moe"
_PROTOCOL = ("vllm.entrypoints.openai.engine.protocol", "vllm.entrypoints.generate.base.protocol")
_TOOL_CALLS = "DeltaFunctionCall DeltaMessage DeltaToolCall ExtractedToolCallInformation"

# Each name with its later homes. Never by name alone: vLLM has several `select_experts`.
MOVES = {
    f"{_MOE}.FusedMoE": [f"{_MOE}.FusedMoEFactory"],
    f"{_MOE}.layer.FusedMoE": [f"{_MOE}.layer.FusedMoEFactory"],
    f"{_MOE}.cpu_fused_moe.select_experts": [
        f"{_MOE}.experts.cpu_moe.select_experts",
        f"{_MOE}.router.cpu_router.select_experts",
    ],
    "vllm.multimodal.utils.group_mm_kwargs_by_modality": [
        "vllm.multimodal.utils.group_and_batch_mm_kwargs"
    ],
    "vllm.entrypoints.chat_utils.make_tool_call_id": [
        "vllm.renderers.chat_utils.tool_call.make_tool_call_id",
        "vllm.renderers.chat_utils.make_tool_call_id",
    ],
    **{
        f"{_PROTOCOL[0]}.{name}": [f"{_PROTOCOL[1]}.{name}"]
        for name in [*_TOOL_CALLS.split(), "FunctionCall", "ToolCall"]
    },
}
FITS = "the plugin's runner and experts import nothing that this vLLM has moved"


def moves(context: Context) -> dict[str, str]:
    homes = {old: filter(context.has, new) for old, new in MOVES.items() if not context.has(old)}
    return {old: home for old, found in homes.items() if (home := next(found, None))}


def is_outgrown(context: Context) -> bool:
    """Whether this vLLM is later than the one that the plugin was made for."""
    moved = moves(context)
    paths = (EXPERTS_FILE, RUNNER_FILE) if moved else ()
    return any(moved.keys() & context.imports(path) for path in paths)


def redirect(context: Context, names: Mapping[str, str]) -> None:
    """Have the declared files import these names from their new places."""
    if names:
        for file in context.files(*(name.rpartition(".")[2] for name in names), outlined=True):
            file.move_imports(names)


def has_lost(context: Context, owner: str, member: str) -> bool:
    return context.has(owner) and not context.has(f"{owner}.{member}")


def takes(context: Context, function: str, parameter: str) -> bool:
    signature = context.signature(function)
    return signature is not None and parameter in signature.parameters


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((it.value for it in call.keywords if it.arg == name), None)


def calls_with(file: Editor, function: str, name: str) -> Iterator[ast.Call]:
    return (call for call in file.calls(function) if keyword(call, name))


def without_keyword(call: cst.Call, name: str) -> cst.Call:
    kept = [it for it in call.args if not (it.keyword and it.keyword.value == name)]
    return call.with_changes(args=[*kept[:-1], kept[-1].with_changes(comma=call.args[-1].comma)])


def with_keyword(call: cst.Call, name: str, value: cst.BaseExpression) -> cst.Call:
    """Laid out like the arguments before it."""
    *others, last = call.args
    tight = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
    between = others[-1].comma if others else cst.MaybeSentinel.DEFAULT
    before = last.with_changes(comma=between, whitespace_after_arg=cst.SimpleWhitespace(""))
    new = last.with_changes(keyword=cst.Name(name), equal=tight, value=value, star="")
    return call.with_changes(args=[*others, before, new])


def with_parameter(function: cst.FunctionDef, name: str, default: str) -> cst.FunctionDef:
    tight = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
    new = cst.Param(cst.Name(name), equal=tight, default=cst.Name(default))
    return function.with_deep_changes(function.params, params=[*function.params.params, new])
