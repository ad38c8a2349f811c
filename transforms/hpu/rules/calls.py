"""Follow a call into the function of vLLM's that it calls."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence

from forge import Context, Editor, syntax


def callees(
    context: Context,
    file: Editor,
    within: ast.AST,
    *,
    holding: Sequence[str],
    unless: Callable[[str], bool] = lambda path: False,
) -> Iterator[tuple[Editor, ast.FunctionDef]]:
    """The functions that this code calls directly, and that hold one of these strings."""
    wanted: dict[str, set[str]] = {}
    for call in _calls(file, within):
        match call.func:
            case ast.Attribute(ast.Name("self" | "cls"), name):
                wanted.setdefault(file.path, set()).add(name)
            case called if (qualified := file.resolve(called) or "").startswith("vllm."):
                # The name of a function or of a static method, in a module or a package.
                *owner, name = qualified.split(".")
                for stem in ("/".join(parts) for parts in (owner, owner[:-1])):
                    for path in (f"{stem}.py", f"{stem}/__init__.py"):
                        wanted.setdefault(path, set()).add(name)
    for path, names in wanted.items():
        if not unless(path) and context.exists(path):
            other = context.file(path)
            if any(_may_hold(other.text.decode(), name, holding) for name in names):
                functions = other.near(ast.FunctionDef, *holding)
                yield from ((other, function) for function in functions if function.name in names)


def _calls(file: Editor, within: ast.AST) -> list[ast.Call]:
    """In a whole module, only those of what it imports from vLLM."""
    if within is not file.tree:
        return syntax.find(within, ast.Call)
    imports = [
        s
        for s in file.near(ast.stmt, "vllm", "from .")
        if isinstance(s, ast.Import | ast.ImportFrom)
    ]
    return file.near(ast.Call, *(alias.asname or alias.name for s in imports for alias in s.names))


def _may_hold(source: str, function: str, words: Sequence[str]) -> bool:
    """By the text up to the next definition of the module, which spares most parses."""
    texts = (
        re.split(r"\n(?:def|class) ", rest)[0] for rest in source.split(f"def {function}(")[1:]
    )
    return any(word in text for text in texts for word in words)


def is_compiled(file: Editor, function: ast.FunctionDef) -> bool:
    parts = (part for mark in function.decorator_list for part in syntax.find(mark, ast.expr))
    return "torch.compile" in map(file.resolve, parts)
