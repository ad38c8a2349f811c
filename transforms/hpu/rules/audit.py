"""What is left in shared code that Gaudi cannot run, or that is unproven there."""

import ast
import re
from collections.abc import Iterator

from forge import Editor, Finding, Workspace

from .files import is_vendor_code
from .guards import is_guarded

Sites = Iterator[tuple[ast.expr, str]]

# These answer without a CUDA device.
_HARMLESS = re.compile(r"torch\.cuda\.(is_available|is_initialized|device_count|_is_compiled)")


def audit(workspace: Workspace) -> dict[str, list[Finding]]:
    shared = [path for path in workspace.paths("vllm/*") if not is_vendor_code(path)]
    kinds = {
        "torch.cuda call with no guard": (_cuda_calls, [".cuda", "import cuda"]),
        "Triton launch": (_triton_launches, ["]("]),
        "torch.compile(dynamic=True)": (_dynamic_compiles, ["dynamic"]),
    }
    findings: dict[str, list[Finding]] = {kind: [] for kind in kinds}
    for path in shared:
        for kind, (sites, triggers) in kinds.items():
            for file in map(workspace.parse, workspace.mentioning([path], triggers)):
                findings[kind] += [
                    Finding(path, node.lineno, what + _place(file, node))
                    for node, what in sites(file)
                    if not is_guarded(file, node)
                ]
        workspace.forget(path)
    return findings


def _cuda_calls(file: Editor) -> Sites:
    imported = [a.asname or a.name for a in file.near(ast.alias, "torch.cuda", "cuda as")]
    imported += [
        a.asname or a.name for s in file.near(ast.ImportFrom, "torch.cuda") for a in s.names
    ]
    for call in file.near(ast.Call, "cuda", *imported):
        name = file.resolve(call.func) or ""
        if name.startswith("torch.cuda.") and not _HARMLESS.fullmatch(name):
            yield call, name


def _triton_launches(file: Editor) -> Sites:
    """`kernel[grid](...)`, as opposed to a call through a table or of a generic class."""
    for call in file.near(ast.Call, "]("):
        if isinstance(call.func, ast.Subscript):
            kernel, grid = ast.unparse(call.func.value), call.func.slice
            is_grid = isinstance(grid, ast.Lambda) or "grid" in ast.unparse(grid).lower()
            is_sizes = isinstance(grid, ast.Tuple) and file.code(grid).endswith((")", ","))
            if is_grid or is_sizes or kernel.endswith("kernel"):
                yield call, kernel


def _dynamic_compiles(file: Editor) -> Sites:
    for call in file.near(ast.Call, "dynamic"):
        is_dynamic = any(ast.unparse(keyword) == "dynamic=True" for keyword in call.keywords)
        # The second place is that of `functools.partial(torch.compile, ...)`.
        if is_dynamic and "torch.compile" in map(file.resolve, [call.func, *call.args[:1]]):
            yield call, "torch.compile"


def _place(file: Editor, node: ast.expr) -> str:
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    names = [outer.name for outer in file.ancestors(node) if isinstance(outer, definitions)]
    return f" in {'.'.join(reversed(names))}" if names else ""
