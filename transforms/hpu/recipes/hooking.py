"""Hook forge's classes into the plugin, and declare what they read."""

import ast
from collections.abc import Iterator, Mapping
from textwrap import dedent

import libcst as cst

from forge import Context, Editor

from .deleting import delete
from .places import RUNNER, WORKER, Place
from .recipe import Rule, Sketch

SHIPPED = "vllm._forge.plugin"
FORGED_RUNNER = "ForgedRunner"


class Extend(Rule):
    """Give the runner, or another class, a behaviour: a class that is named below `SHIPPED`.

    The runner's behaviours go in front of it, in a subclass, and may override its methods. One
    that does not go on to `super()` is named in `replaces` with its fingerprints, and is deleted.
    Any other class gets the behaviour as a base, so it only gains members.
    """

    def __init__(self, kind: Place, behaviour: str, replaces: Mapping[str, str] = {}) -> None:
        self.kind, self.behaviour, self.replaces = kind, f"{SHIPPED}.{behaviour}", replaces

    def __call__(self, context: Context) -> None:
        if self.kind == RUNNER:
            context.file(WORKER.path).subclass(str(RUNNER), FORGED_RUNNER, self.behaviour)
            context.expects_no(f"{RUNNER.name}($*_)")
        else:
            file, kind = self.kind.open(context)
            assert isinstance(kind, ast.ClassDef)
            file.add_base(kind, self.behaviour)
        for name, known in self.replaces.items():
            file = context.file(self.kind.path)
            delete(context, file, file.function((self.kind / name).name), known)

    def sketches(self) -> Iterator[Sketch]:
        base, name = self.behaviour.rpartition(".")[2], self.kind.name
        if self.kind == RUNNER:
            after = f"class {FORGED_RUNNER}({base}, {name}): ...\n{FORGED_RUNNER}(...)"
            yield Sketch(WORKER.module, f"{name}(...)", after)
        else:
            yield Sketch(self.kind.module, f"class {name}(...)", f"class {name}({base}, ...)")
        yield from (Sketch(self.kind, f"def {method}(...): ...") for method in self.replaces)


class AddMethods(Rule):
    """Add a line or two, below a method. Anything longer is a class for `Extend`."""

    def __init__(self, after: Place, code: str) -> None:
        self.after, self.code = after, dedent(code).strip()

    def __call__(self, context: Context) -> None:
        file = context.file(self.after.path)
        add_methods(file, file.function(self.after.name), self.code)

    def sketches(self) -> Iterator[Sketch]:
        yield Sketch(Place(self.after.path, self.after.name.partition(".")[0]), "", self.code)


class Implement(AddMethods):
    """Add an abstract method of vLLM's, unless the plugin has come to have it."""

    def __call__(self, context: Context) -> None:
        if not context.file(self.after.path).near(ast.FunctionDef, self.code.partition("(")[0]):
            super().__call__(context)


class Swap(Rule):
    """Use another class in place of one of vLLM's, under its own name."""

    def __init__(self, old: str, new: str, *modules: Place) -> None:
        self.old, self.new, self.modules = old, new, modules

    def __call__(self, context: Context) -> None:
        package, _, name = self.new.rpartition(".")
        for file in (context.file(module.path) for module in self.modules):
            word = self.old.rpartition(".")[2]
            inner = [
                statement
                for statement in file.near(ast.ImportFrom, word)
                if statement not in file.tree.body and word in (it.name for it in statement.names)
            ]
            is_there = self.new in context.imports(file.path)
            # An import stands inside a function because it would come too early at the top.
            for statement in inner:
                file.insert_before(statement, f"from {package} import {name}")
            for use in file.uses(self.old):
                is_local = any(file.parent(it) in file.ancestors(use) for it in inner)
                file.replace(use, name if is_local or is_there else file.imported(self.new))
            file.move_imports({self.old: None})

    def sketches(self) -> Iterator[Sketch]:
        old, new = (name.rpartition(".")[2] for name in (self.old, self.new))
        return (Sketch(place.module, old, new) for place in self.modules)


class Needs(Rule):
    """What a behaviour reads by other ways than a Protocol, as `Context.needs` takes it."""

    def __init__(self, owner: object, *members: str) -> None:
        self.owner, self.members = str(owner), members

    def __call__(self, context: Context) -> None:
        context.needs(self.owner, *self.members)


class Supplies(Needs):
    """What vLLM's class lacks, and the plugin may use all the same, as `Context.supplies`."""

    def __call__(self, context: Context) -> None:
        context.supplies(self.owner, *self.members)


def add_methods(file: Editor, after: ast.FunctionDef, code: str) -> None:
    """A method of the same name would hide the new one or be hidden by it, so that is drift."""
    methods = [cst.ensure_type(it, cst.FunctionDef) for it in cst.parse_module(code).body]
    names = [method.name.value for method in methods]
    for known in file.near(ast.FunctionDef, *names):
        if known.name in names and file.parent(known) is file.parent(after):
            raise file.drift(known, f"no method {known.name} yet")
    spaced = [it.with_changes(leading_lines=[cst.EmptyLine(indent=False)]) for it in methods]
    file.insert_after(after, "$*methods", methods=spaced)
