"""Find where a plugin uses a field of a message, by a light inference of types.

The code is read once from top to bottom, and a variable is what was last assigned to it.
"""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from ..rewrite.module import Module
from ..rewrite.names import Function, word_of
from .messages import Many, Message, Messages, Type

_SAME_ITEMS = {"copy", "deepcopy", "list", "replace", "reversed", "sorted", "tuple"}
_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


@dataclass(frozen=True)
class Use:
    node: ast.Attribute | ast.Call
    """An attribute, or a call of `getattr`."""
    message: Message
    field: str


def uses(file: Module, messages: Messages, packages: Collection[str]) -> list[Use]:
    if not any(word.encode() in file.text for word in [*messages.by_class, *messages.by_variable]):
        return []
    reader = _Reader(file, messages, packages)
    reader.read_all(file.tree.body)
    return reader.uses


class _Reader:
    def __init__(self, file: Module, messages: Messages, packages: Collection[str]) -> None:
        self.uses: list[Use] = []
        self._file, self._messages = file, messages
        self._shadowed = {
            word
            for word, origin in file.bound_in(file.tree).items()
            if isinstance(origin, str) and origin.partition(".")[0] not in packages
        }
        # An entry of None is known to be something else, whatever it is called.
        self._variables: dict[str, Type] = {}
        self._attributes: dict[str, Type] = {}
        self._words: set[str] = set()
        self._lines: list[int] = []
        self._watch(*messages.by_class, *messages.by_variable)

    def read_all(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            if isinstance(node, ast.expr):
                self._type(node)
            elif not isinstance(node, ast.stmt) or self._is_watched(node):
                self._read(node)

    def _watch(self, *words: str) -> None:
        """Reading only the statements that hold such a word is what keeps this cheap."""
        text, starts = self._file.text, self._file.line_starts
        for word in {*words} - self._words:
            self._words.add(word)
            found = (at.start() for at in re.finditer(rb"%b\b" % word.encode(), text))
            whole = (at for at in found if not text[at - 1 : at].isalnum())
            self._lines = sorted({*self._lines, *(bisect_right(starts, at) for at in whole)})

    def _is_watched(self, node: ast.stmt) -> bool:
        at = bisect_left(self._lines, node.lineno)
        return at < len(self._lines) and self._lines[at] <= (node.end_lineno or 0)

    def _read(self, node: ast.AST) -> None:
        match node:
            case ast.ClassDef(body=body):
                outer = self._variables, self._attributes
                self._variables, self._attributes = dict(self._variables), {}
                self.read_all(body)
                self._variables, self._attributes = outer
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._function(node)
            case ast.Assign(targets, value):
                kind = self._type(value)
                for target in targets:
                    self._assign(target, kind, _is_telling(target, value))
            case ast.AnnAssign(target, annotation, value):
                kind = self._type(value) if value else None
                self._assign(target, self._meant(annotation) or kind, self._is_other(annotation))
            case ast.For(target, items, body, orelse):
                self._loop(target, items)
                self.read_all([*body, *orelse])
            case _:
                self.read_all(ast.iter_child_nodes(node))

    def _function(self, node: Function | ast.Lambda) -> None:
        outer, self._variables = self._variables, dict(self._variables)
        for arg in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
            kind = self._meant(arg.annotation)
            self._assign(ast.Name(arg.arg), kind, self._is_other(arg.annotation))
        self.read_all(node.body if isinstance(node.body, list) else [node.body])
        self._variables = outer

    def _meant(self, annotation: ast.expr | None) -> Type:
        return self._messages.meant_by(annotation, self._shadowed)

    def _is_other(self, annotation: ast.expr | None) -> bool:
        return annotation is not None and word_of(annotation) not in ("Any", "object")

    def _assign(self, target: ast.expr, kind: Type, is_sure: bool = False) -> None:
        match target:
            case ast.Name(word) | ast.Attribute(ast.Name("self"), word):
                known = self._variables if isinstance(target, ast.Name) else self._attributes
                if kind or is_sure:
                    known[word] = kind
                    self._watch(*[word] if kind else [])
                else:
                    known.pop(word, None)
            case ast.Tuple(parts) | ast.List(parts):
                for part in parts:
                    self._assign(part, None, is_sure)
            case _:
                self._type(target)

    def _loop(self, target: ast.expr, items: ast.expr) -> None:
        match target, items:
            case ast.Tuple([first, second]), ast.Call(ast.Name("enumerate"), [inner, *_]):
                self._assign(first, None, is_sure=True)
                self._loop(second, inner)
            case ast.Tuple(parts), ast.Call(ast.Name("zip"), each) if len(parts) == len(each):
                for part, inner in zip(parts, each, strict=True):
                    self._loop(part, inner)
            case ast.Tuple([key, value]), ast.Call(ast.Attribute(mapping, "items")):
                self._assign(key, None, is_sure=True)
                self._assign(value, _item(self._type(mapping)), is_sure=True)
            case _:
                kind = self._type(items)
                is_sequence = isinstance(kind, Many) and not kind.is_mapping
                self._assign(target, _item(kind) if is_sequence else None, is_sure=True)

    def _type(self, node: ast.expr) -> Type:
        """Reads the whole expression on the way."""
        match node:
            case ast.Name(word):
                return self._variables.get(word, self._messages.by_variable.get(word))
            case ast.Attribute(owner, word):
                return self._member(node, owner, word)
            case ast.Constant():
                return None
            case ast.Call():
                return self._call(node)
            case ast.Subscript(value, key):
                kind = self._type(value)
                self._type(key)
                return kind if isinstance(key, ast.Slice) else _item(kind)
            case ast.NamedExpr(target, value):
                self._assign(target, kind := self._type(value), _is_telling(target, value))
                return kind
            case ast.IfExp(test, one, ast.Constant(None)):
                self._type(test)
                return self._type(one)
            case ast.Lambda():
                self._function(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case _:
                self.read_all(_below(node))
        return None

    def _member(self, node: ast.Attribute | ast.Call, owner: ast.expr, word: str) -> Type:
        usual = self._messages.by_variable.get(word)
        if isinstance(kind := self._type(owner), Message):
            self.uses.append(Use(node, kind, word))
            annotation = kind.annotations.get(word)
            return self._messages.meant_by(annotation) if annotation else usual
        return self._attributes.get(word, usual) if word_of(owner) == "self" else usual

    def _call(self, node: ast.Call) -> Type:
        match node:
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(word)), *default]):
                self.read_all(default)
                return self._member(node, owner, word)
            case ast.Call(ast.Name("isinstance"), [ast.Name() as name, classes]):
                # The fields of some other class may be read from here on.
                words = {*map(word_of, getattr(classes, "elts", [classes]))}
                kind = self._type(name)
                if isinstance(kind, Message) and not words <= kind.subclasses.keys():
                    self._assign(name, None, is_sure=True)
                return None
            case ast.Call(ast.Attribute(owner, "get" | "pop" | "values" as method)):
                kind = self._type(owner)
                self.read_all([*node.args, *node.keywords])
                item = _item(kind)
                return item and (Many(item) if method == "values" else item)
        self._type(node.func)
        given = [*map(self._type, node.args)]
        self.read_all(node.keywords)
        if given and word_of(node.func) in _SAME_ITEMS:
            return None if isinstance(given[0], Many) and given[0].is_mapping else given[0]
        return self._meant(node.func)

    def _comprehension(self, node: _Comprehension) -> Type:
        outer, self._variables = self._variables, dict(self._variables)
        for loop in node.generators:
            self._loop(loop.target, loop.iter)
            self.read_all(loop.ifs)
        parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        *key, item = map(self._type, parts)
        self._variables = outer
        return item and Many(item, is_mapping=bool(key))


def _is_telling(target: ast.expr, value: ast.expr) -> bool:
    """Whether the value outweighs a local's name. `config = get_config()` does not."""
    source = word_of(getattr(value, "func", value)) or ""
    return not (isinstance(target, ast.Attribute) or source.endswith(word_of(target) or "="))


def _item(kind: Type) -> Type:
    return kind.item if isinstance(kind, Many) else None


def _below(node: ast.AST) -> Iterator[ast.AST]:
    return (child for child in ast.iter_child_nodes(node) if child._fields)
