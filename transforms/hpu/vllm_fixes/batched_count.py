"""vLLM compiles the count behind logprob ranks for symbolic shapes, which Gaudi refuses."""

import ast
import re

import libcst as cst

from forge import Context, Drift, Editor, Example, Transform, syntax

from ..rules.calls import callees, is_compiled

NAME = "batched_count_greater_than"
HOME = "vllm/v1/sample/ops/logprobs.py"
SUCCESSOR = "vllm/v1/worker/gpu/sample/logprob.py"
HINTS = [
    f"torch._dynamo.{module}{hint}"
    for module in ("", "decorators.")
    for hint in ("mark_unbacked", "mark_dynamic", "maybe_mark_dynamic")
]
HARMLESS_DECORATORS = ("torch.no_grad", "torch.inference_mode", "torch.compiler.disable")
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
        calls = [(file, call) for file in files for call in file.calls(f"{home.name}.{NAME}")]
        if not calls:
            raise home.drift(home.function(NAME), f"a direct call of {NAME}", "none")
        for file, call in calls:
            file.accept(call.func)
        callers = {(file, file.enclosing(call, ast.FunctionDef)): None for file, call in calls}
        _remove_hints(context, [(file, caller) for file, caller in callers if caller])
    context.account_for(NAME)
    context.not_needed(f"{NAME} is not compiled")


def _expect_gone(context: Context) -> None:
    old_sampler = context.exists(HOME) or any(context.files(NAME, "def gather_logprobs"))
    if old_sampler or b"def _ranks_kernel" not in context.file(SUCCESSOR).text:
        raise Drift(HOME, None, f"a function {NAME}, or the old sampler gone with it", "neither")
    context.not_needed("the old sampler is gone; the new one counts ranks in _ranks_kernel")


def _uncompile(context: Context, file: Editor, function: ast.FunctionDef) -> None:
    for decorator in function.decorator_list:
        name = file.resolve(getattr(decorator, "func", decorator))
        if name == "torch.compile":
            file.remove_decorator(decorator)
        elif name not in HARMLESS_DECORATORS:
            context.report(file.drift(decorator, "no decorator but torch.compile"))
    for call in syntax.find(ast.Module(syntax.effective(function.body), []), ast.Call):
        # A method of a tensor, or one of torch's or Python's functions.
        is_method = isinstance(call.func, ast.Attribute) and not file.resolve(call.func)
        name = file.resolve(call.func) or "vllm."
        if not is_method and name.startswith(("vllm.", "torch.compile")):
            context.report(file.drift(call, "a count in plain PyTorch, with nothing compiled"))
    for check in file.find("torch._check($*_)", function):
        check.remove()
    match function.body[0]:
        case ast.Expr(ast.Constant(str()) as docstring):
            file.replace(docstring, _without_sentences_on_compiling)
    file.remove_unused_imports()


def _without_sentences_on_compiling(text: cst.SimpleString) -> cst.SimpleString:
    return text.with_changes(value=SENTENCES_ON_COMPILING.sub("", text.value))


def _remove_hints(context: Context, callers: list[tuple[Editor, ast.FunctionDef]]) -> None:
    """From the callers, the helpers that they call, and their own callers."""
    helpers = [h for caller in callers for h in callees(context, *caller, holding=["mark_"])]
    # Further up, only the hint that cannot be traced is sure to be about the count.
    above = [
        (file, outer)
        for file, caller in callers
        for outer in file.near(ast.FunctionDef, f".{caller.name}(")
        if (file, outer) not in [*callers, *helpers]
    ]
    for file, function in dict.fromkeys([*callers, *helpers, *above]):
        hints = [hint for hint in HINTS if "unbacked" in hint or (file, function) not in above]
        if (file, function) in callers and is_compiled(file, function):
            context.report(file.drift(function, f"a caller of {NAME} that is not compiled"))
        for use in (use for use in file.uses(*hints) if function in file.ancestors(use)):
            call, statement = file.call_of(use), file.statement(use)
            if not (call and statement is file.parent(call) and isinstance(statement, ast.Expr)):
                raise file.drift(use, "a compile hint that is a statement")
            if not all(map(syntax.is_pure, call.args)):
                raise file.drift(call, "a compile hint that does nothing else")
            file.remove(statement)
            block = file.parent(statement)
            is_first = isinstance(block, ast.With) and block.body[0] is statement
            for commented in (block, statement) if is_first else (statement,):
                file.remove_comments(commented, lambda line: bool(ABOUT_COMPILING.search(line)))  # type: ignore[arg-type]
            file.remove_unused_imports()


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
