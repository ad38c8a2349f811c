"""What must hold of each file that was changed or added."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from pyflakes import messages
from pyflakes.checker import Checker

from ..errors import ForgeError
from ..parsing import UNPARSABLE, compile_quietly
from ..rewrite import signatures
from ..rewrite.index import Index
from ..rewrite.module import Module
from ..rewrite.names import Function, qualified_imports
from ..rewrite.outcome import Drift
from ..rewrite.runtime import Runtime
from ..rewrite.workspace import Workspace
from .excerpts import excerpt, lost_names

_UNDEFINED = (messages.UndefinedName, messages.UndefinedLocal, messages.UndefinedExport)


def faults(path: str, stock: Workspace, forged: Workspace, index: Index) -> Iterator[Drift]:
    """Only the code that changed is looked into, and that which uses a name that is gone."""
    before, after = stock.sources.get(path, b""), forged.sources[path]
    try:
        gone = lost_names(path, before, after)
        new = excerpt(path, after, before, gone)
        compile_quietly(new.tree, path)
    except (*UNPARSABLE, ForgeError) as error:
        yield _not_compiling(path, error)
        return
    if gone:
        yield from _stranded(new, gone, forged, index)
    old = Module(path, before)
    if _undefined(new):
        yield from _newly_undefined(old, Module(path, after))
    for node, name in _imports(new):
        is_old = new.code(node).encode() + b"\n" in before or _is_optional(
            new, node, is_new_file=not before
        )
        if not (is_old or index.imports(name) or name in (known for _, known in _imports(old))):
            yield new.drift(node, f"{name} to exist, which the new code imports", "no such name")
    yield from _helper_calls(new, forged.runtime.package, index)


def helper_faults(path: str, source: bytes, runtime: Runtime, index: Index) -> Iterator[Drift]:
    """An import inside a function may be meant for another release, which has that module.

    The names in a target's own helpers are for its own tests to check.
    """
    file = Module(path, source)
    if runtime.is_added(path):
        try:
            compile_quietly(source, path)
        except UNPARSABLE as error:
            yield _not_compiling(path, error)
            return
        yield from _newly_undefined(Module(path, b""), file)
        yield from _helper_calls(file, runtime.package, index)
    for node, name in _imports(file):
        is_ours = name.startswith(f"{runtime.package}.")
        is_late = not is_ours and any(isinstance(outer, Function) for outer in file.ancestors(node))
        is_for_another = is_late and not index.is_module(name.rpartition(".")[0])
        if not (
            is_for_another or _is_optional(file, node, is_new_file=True) or index.imports(name)
        ):
            yield file.drift(node, f"{name} to exist, which this helper imports", "no such name")


def _undefined(file: Module) -> list[tuple[str, int]]:
    found = Checker(file.tree, file.path).messages
    return [(str(m.message_args[0]), m.lineno) for m in found if isinstance(m, _UNDEFINED)]


def _newly_undefined(old: Module, new: Module) -> Iterator[Drift]:
    found = _undefined(new)
    more = Counter(name for name, _ in found) - Counter(name for name, _ in _undefined(old))
    for name, line in found:
        if name in more:
            yield Drift(new.path, line, f"{name} to be defined", "an undefined name")


def _stranded(file: Module, gone: set[str], forged: Workspace, index: Index) -> Iterator[Drift]:
    """Other modules that still take from this one a name that it has lost."""
    lost = {f"{file.name}.{name}" for name in gone}
    spellings = [file.name, "from {} import {}".format(*file.name.rpartition(".")[::2])]
    neighbours = forged.paths(f"{file.path.rpartition('/')[0]}/*")
    paths = {*forged.mentioning(forged.paths("*"), spellings), *neighbours}
    word = re.compile(rb"\b(%b)\b" % "|".join(gone).encode())
    for path in forged.mentioning(sorted(paths), sorted(gone)):
        if not (mentioned := {it.decode() for it in word.findall(forged.sources[path])}):
            continue
        other = Module(path, forged.sources[path]).outlined(*mentioned)
        taken = {name for _, name in _imports(other)} | {*map(other.resolve, other.uses(*lost))}
        for name in sorted(lost & taken):
            if not index.imports(name):
                yield Drift(file.path, None, f"{name} to stay, which {path} uses", "it is gone")


def _imports(file: Module) -> Iterator[tuple[ast.stmt, str]]:
    for node in file.near(ast.stmt, "import"):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from ((node, name) for name in qualified_imports(node, file.package))


def _is_optional(file: Module, node: ast.stmt, *, is_new_file: bool) -> bool:
    """A file from elsewhere may have branches that are meant for another release."""
    guards = (ast.Try, ast.If) if is_new_file else ast.Try
    return any(isinstance(outer, guards) for outer in file.ancestors(node))


def _not_compiling(path: str, error: Exception) -> Drift:
    cause = error.__cause__ or error
    return Drift(path, getattr(cause, "lineno", None), "code that compiles", str(cause))


def _helper_calls(file: Module, package: str, index: Index) -> Iterator[Drift]:
    imported = {name for _, name in _imports(file) if f"{name}.".startswith(f"{package}.")}
    for node in file.uses(*imported) if imported else ():
        while isinstance(outer := file.parent(node), ast.Attribute):
            owner, node = str(file.resolve(node)), outer
            if index.is_module(owner) and not index.find(f"{owner}.{outer.attr}"):
                yield file.drift(node, f"a helper {owner}.{outer.attr}", "no such name")
        name = str(file.resolve(node))
        is_decorator = node in getattr(file.parent(node), "decorator_list", ())
        call = ast.Call(node, [node], []) if is_decorator else file.call_of(node)
        wanted = signatures.of_call(index, name) if call else None
        if call and wanted and (reason := signatures.misfit(wanted, call)):
            yield file.drift(node, f"a call that fits {name}{wanted}", reason)
