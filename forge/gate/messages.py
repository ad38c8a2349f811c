"""The classes whose objects pass between a distribution and its plugin, and what they hold."""

import ast
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from ..parsing import UNPARSABLE
from ..rewrite.index import Definition, Index
from ..rewrite.module import Module, module_name
from ..rewrite.names import word_of

_WRAPPERS = {"Annotated", "Final", "Optional", "SkipValidation"}
_SEQUENCES = {"Collection", "Iterable", "List", "Sequence", "list", "set"}
_MAPPINGS = {"Dict", "Mapping", "dict"}


class Message:
    def __init__(self, index: Index, file: Module, node: ast.ClassDef) -> None:
        self.name = f"{file.name}.{node.name}"
        self.definition = Definition(file, node)
        self._index, self._file = index, file

    @cached_property
    def subclasses(self) -> dict[str, Definition]:
        """Itself and those beside it: a variable of this class may hold any of them."""
        family = {self.name.rpartition(".")[2]: self.definition}
        for node in self._file.tree.body:
            if isinstance(node, ast.ClassDef) and family.keys() & map(word_of, node.bases):
                family[node.name] = Definition(self._file, node)
        return family

    @cached_property
    def members(self) -> set[str] | None:
        """None where the source does not tell."""
        names: set[str] = set()
        for kind in [*self._index.lineage(self.definition), *self.subclasses.values()]:
            if not (kind.file and isinstance(kind.node, ast.ClassDef)):
                return None
            names |= members_of(kind.file, kind.node)
        return None if "__getattr__" in names else names

    @cached_property
    def annotations(self) -> dict[str, ast.expr]:
        return {
            statement.target.id: statement.annotation
            for kind in reversed(self._index.lineage(self.definition))
            for statement in getattr(kind.node, "body", ())
            if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
        }

    def lacks(self, name: str) -> bool:
        return not (self.members is None or name in self.members or name.startswith("__"))


@dataclass(frozen=True)
class Many:
    """A sequence of something, or a mapping to it."""

    item: "Type"
    is_mapping: bool = False


Type = Message | Many | None


class Messages:
    def __init__(
        self, index: Index, sources: Mapping[str, bytes], named: Mapping[str, Collection[str]]
    ) -> None:
        """`named` is a companion's `messages`, and `sources` are the main distribution's."""
        self.by_class: dict[str, Message] = {}
        self.by_variable: dict[str, Message] = {}
        for name, variables in named.items():
            word = name.rpartition(".")[2]
            found = index.find(name) or _moved(index, sources, word)
            if found and found.file and isinstance(found.node, ast.ClassDef):
                message = self.by_class[word] = Message(index, found.file, found.node)
                self.by_variable |= dict.fromkeys(variables, message)

    def meant_by(self, annotation: ast.expr | None, shadowed: Collection[str] = ()) -> Type:
        match annotation:
            case ast.Constant(str(text)):
                with suppress(*UNPARSABLE):
                    return self.meant_by(ast.parse(text, mode="eval").body, shadowed)
            case ast.Name(word) | ast.Attribute(attr=word) if word not in shadowed:
                return self.by_class.get(word)
            case ast.BinOp(one, _, ast.Constant(None)) | ast.BinOp(ast.Constant(None), _, one):
                return self.meant_by(one, shadowed)
            case ast.Subscript(generic, given):
                parts, outer = getattr(given, "elts", None) or [given], word_of(generic)
                if outer in _WRAPPERS:
                    return self.meant_by(parts[0], shadowed)
                if outer in _SEQUENCES | _MAPPINGS and (item := self.meant_by(parts[-1], shadowed)):
                    return Many(item, outer in _MAPPINGS)
        return None


def members_of(file: Module, node: ast.ClassDef) -> set[str]:
    """What the class defines, and what its methods use of `self`, which an outline leaves out."""
    starts = file.line_starts
    end = next((starts[s.lineno - 1] for s in file.tree.body if s.lineno > node.lineno), None)
    code = file.text[starts[node.lineno - 1] : end].decode()
    return {*file.bound_in(node), *re.findall(r"""self(?:\.|, ["'])(\w+)""", code)}


def _moved(index: Index, sources: Mapping[str, bytes], word: str) -> Definition | None:
    """A class that has moved must not go unchecked."""
    defines = re.compile(rb"class %b[(:]" % word.encode()).search
    homes = [module_name(path) for path, source in sources.items() if defines(source)]
    return index.find(f"{homes[0]}.{word}") if len(homes) == 1 else None
