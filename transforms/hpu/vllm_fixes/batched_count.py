"""vLLM compiles the count behind logprob ranks for symbolic shapes, which Gaudi refuses."""

import ast
import re

from forge import Context, Drift, Editor, Example, Transform

NAME = "batched_count_greater_than"
HOME = "vllm/v1/sample/ops/logprobs.py"
SUCCESSOR = "vllm/v1/worker/gpu/sample/logprob.py"
HINTS = [
    f"torch._dynamo.{module}{hint}"
    for module in ("", "decorators.")
    for hint in ("mark_unbacked", "mark_dynamic", "maybe_mark_dynamic")
]
ABOUT_COMPILING = re.compile(r"compil|dynamo|mark_unbacked|speciali[sz]")
SENTENCES_ON_COMPILING = re.compile(
    r"(?<=\.)\s+Use torch\.compile.*?(?=\s*\n\s*\n|\s*\"\"\"$)", re.S
)


def rewrite(context: Context) -> None:
    files = list(context.files())
    homes = [f for f in files if any(d.name == NAME for d in f.near(ast.FunctionDef, NAME))]
    if not homes:
        _expect_gone(context)
        return
    for home in homes:
        _uncompile(context, home, home.function(NAME))
    for file in files:
        _remove_hints(context, file, [f"{home.name}.{NAME}" for home in homes])
        file.remove_unused_imports()
    context.not_needed(f"{NAME} is not compiled")


def _expect_gone(context: Context) -> None:
    old_sampler = context.exists(HOME) or any(context.files(NAME, "def gather_logprobs"))
    if old_sampler or b"def _ranks_kernel" not in context.file(SUCCESSOR).text:
        raise Drift(HOME, None, f"a function {NAME}, or the old sampler gone with it", "neither")
    context.not_needed("the old sampler is gone; the new one counts ranks in _ranks_kernel")


def _uncompile(context: Context, file: Editor, function: ast.FunctionDef) -> None:
    for decorator in function.decorator_list:
        called = decorator.func if isinstance(decorator, ast.Call) else decorator
        if file.resolve(called) == "torch.compile":
            file.remove_decorator(decorator)
        else:
            context.report(file.drift(decorator, "no decorator but torch.compile"))
    checks = [call for call in file.calls("torch._check") if function in file.ancestors(call)]
    file.remove(*(_statement(file, call) for call in checks))
    match function.body[0]:
        case ast.Expr(ast.Constant(str()) as docstring):
            shorter, cuts = SENTENCES_ON_COMPILING.subn("", file.code(docstring))
            if cuts:
                file.replace(docstring, shorter)


def _remove_hints(context: Context, file: Editor, names: list[str]) -> None:
    callers = set()
    for use in file.uses(*names):
        callers.add(file.enclosing(use, ast.FunctionDef))
        if not file.call_of(use):
            context.report(file.drift(use, f"a direct call of {NAME}"))
    hints = []
    for use in file.uses(*HINTS):
        call = file.call_of(use)
        if call and file.enclosing(call, ast.FunctionDef) in callers:
            hints.append(_statement(file, call))
        else:
            context.report(file.drift(use, f"compile hints only in callers of {NAME}"))
    file.remove(*hints)
    blocks = [block for hint in hints if isinstance(block := file.parent(hint), ast.With)]
    for statement in (*hints, *blocks):
        file.remove_comments(statement, lambda line: bool(ABOUT_COMPILING.search(line)))


def _statement(file: Editor, call: ast.Call) -> ast.stmt:
    statement = file.parent(call)
    if not isinstance(statement, ast.Expr):
        raise file.drift(call, "a compile hint that is a statement")
    return statement


TRANSFORM = Transform(
    id="batched-count",
    summary="Count logprob ranks without torch.compile",
    fault=(
        "Any request with logprobs fails with `Cannot convert symbols to int` or `Attempt to "
        "trace forbidden callable mark_unbacked`."
    ),
    why=f"vLLM compiles `{NAME}` for symbolic shapes, and Gaudi's compiler takes only static ones.",
    change=(
        "The decorator goes, with the compile hints in the function and its callers, and the "
        "comments and imports that this makes false or unused."
    ),
    retire="When Intel's plugin moves to vLLM 0.34 or later, which has no such function.",
    example=Example(
        path=HOME,
        before="""
            import torch


            @torch.compile(dynamic=True)
            def batched_count_greater_than(rows, limits):
                return torch.ge(rows, limits).sum(1)


            def ranks(rows, chosen):
                # Keep dynamo from compiling each batch size.
                torch._dynamo.decorators.mark_unbacked(rows, 0)
                return batched_count_greater_than(rows, chosen)
        """,
        after="""
            import torch


            def batched_count_greater_than(rows, limits):
                return torch.ge(rows, limits).sum(1)


            def ranks(rows, chosen):
                return batched_count_greater_than(rows, chosen)
        """,
    ),
    files=("vllm/*",),
    triggers=(NAME,),
    rewrite=rewrite,
)
