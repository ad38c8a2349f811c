"""What code means, apart from how it is written. A fingerprint is a digest of that."""

import ast
import hashlib

from .branches import Decider, Item, reduced, taken
from .effects import CONSUMERS, is_inert, is_pure
from .module import Module
from .names import Function, imported
from .syntax import find, parameters

_NO_MEANING = {"annotation", "returns", "type_comment", "ctx", "kind", "type_params"}


def fingerprint(file: Module, statement: ast.stmt, decide: Decider = lambda test: None) -> str:
    """A function's own name and decorators are no part of it, nor is a branch that is ruled out."""
    form = _Form(file, statement, decide)
    if isinstance(statement, Function):
        kind = ["async"] if isinstance(statement, ast.AsyncFunctionDef) else []
        return digest([*kind, form.of(statement.args), form.of(statement.body)])
    return digest([form.of(statement)])


def digest(parts: list[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]


def _is_message(node: ast.expr) -> bool:
    has_text = any(isinstance(part.value, str) for part in find(node, ast.Constant))
    return has_text and is_pure(node)


class _Form:
    """One text for code of one meaning. `ast.dump` differs between Python versions."""

    def __init__(self, file: Module, root: ast.stmt, decide: Decider) -> None:
        self._file, self._nodes, self._decide = file, set(file.walk(root)), decide
        self._used = {name.id for name in find(root, ast.Name)}
        self._numbers: dict[str, int] = {}
        for name in parameters(root) if isinstance(root, ast.FunctionDef) else ():
            self._local(name)

    def of(self, node: object) -> str:
        match node:
            case list():
                return f"[{','.join(map(self.of, self._run(node)))}]"
            case ast.BoolOp() | ast.IfExp() if (rest := reduced(node, self._decide)) is not node:
                return self.of(rest)
            case ast.Name() | ast.Attribute() if name := self._name(node):
                return name
            case ast.arg(name):
                return self._local(name)
            case ast.FunctionDef(name, arguments, body, decorators):
                return self._node("def", [self._local(name), arguments, body, decorators])
            case ast.AnnAssign(target, _, value) | ast.Assign([target], value):
                return self._node("Assign", [target, value])
            case ast.Assert(test):
                return self._node("Assert", [test])
            case ast.Raise(ast.Call(kind, [message], []), cause) if _is_message(message):
                return self._node("Raise", [kind, cause])
            case ast.Call(
                ast.Name(name), [ast.ListComp(item, loops) | ast.GeneratorExp(item, loops)], []
            ) if name in CONSUMERS:
                return self._node(name, [loops, item])
            case ast.Call(function, arguments, keywords) if all(map(is_pure, keywords)):
                by_name = sorted(keywords, key=lambda keyword: keyword.arg or "")
                return self._node("Call", [function, arguments, by_name])
            case ast.AST():
                # An `else` that only logs is none.
                fields = ((n, v) for n, v in ast.iter_fields(node) if self._is_there(n, v))
                kept = [(n, v) for n, v in fields if n not in _NO_MEANING and v not in (None, [])]
                return self._node(type(node).__name__, [part for pair in kept for part in pair])
        return ascii(node)

    def _node(self, kind: str, parts: list[object]) -> str:
        return f"{kind}({','.join(map(self.of, parts))})"

    def _run(self, block: list[Item]) -> list[Item | ast.stmt]:
        return [item for item in taken(block, self._decide) if not self._is_idle(item)]

    def _is_there(self, field: str, value: object) -> bool:
        return field != "orelse" or not isinstance(value, list) or bool(self._run(value))

    def _is_idle(self, node: object) -> bool:
        """An import that is used shows in the names that it resolves."""
        if isinstance(node, ast.Import | ast.ImportFrom):
            return imported(node, self._file.package).keys() <= self._used
        is_field = isinstance(node, ast.AnnAssign) and isinstance(
            self._file.parent(node), ast.ClassDef
        )
        if isinstance(node, ast.If) and is_pure(node.test):
            return not self._run([*node.body, *node.orelse])
        return isinstance(node, ast.stmt) and is_inert(node) and not is_field

    def _name(self, node: ast.Name | ast.Attribute) -> str | None:
        root: ast.expr = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if not isinstance(root, ast.Name):
            return None
        binding = self._file.binding(root)
        if isinstance(binding, str):
            # Where in a package a name lives is no part of its meaning.
            parts = str(self._file.resolve(node)).split(".")
            path = parts[len(binding.split(".")) - 1 :]
            return ".".join([parts[0], *path] if "." in binding else path)
        if node is not root:
            return None
        if self._file.scope_of(root) in self._nodes:
            return self._local(root.id)
        is_number = isinstance(binding, ast.Constant) and isinstance(binding.value, int | float)
        return self.of(binding) if is_number else root.id

    def _local(self, name: str) -> str:
        return f"${self._numbers.setdefault(name, len(self._numbers))}"
