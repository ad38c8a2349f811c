"""Delete what forge has replaced or ruled out, and pin the code that this relies on."""

import ast
from collections.abc import Iterator, Mapping
from textwrap import dedent

import libcst as cst

from forge import Context, Drift, Editor, syntax

from .places import Place
from .recipe import Rule, Sketch

Definition = ast.FunctionDef | ast.ClassDef


class Pin(Rule):
    """A function, or one statement in it, must have one of these fingerprints."""

    def __init__(self, place: Place, known: str, statement: str = "") -> None:
        self.place, self.known, self.statement = place, known.split(), statement

    def __call__(self, context: Context) -> None:
        file, code = self.place.open(context)
        assert code
        pinned = file.one(self.statement, code).node if self.statement else code
        file.recognise(pinned, self.known, f"the known {self.place.name}")

    def sketches(self) -> Iterator[Sketch]:
        yield Sketch(self.place)


class Expect(Rule):
    """A function must have this code, once: a behaviour relies on it."""

    def __init__(self, place: Place, pattern: str) -> None:
        self.place, self.pattern = place, pattern

    def __call__(self, context: Context) -> None:
        file, code = self.place.open(context)
        assert code
        file.one(self.pattern, code)

    def sketches(self) -> Iterator[Sketch]:
        yield Sketch(self.place)


class Delete(Rule):
    """Methods, or a module's functions and classes, each with its fingerprints. None may have a
    user left, unless it is an override.

    One that a plugin lacks is no drift: its callers are what the other rules look for.
    """

    def __init__(self, owner: Place, known: Mapping[str, str]) -> None:
        self.owner, self.known = owner, known

    def __call__(self, context: Context) -> None:
        file, kind = self.owner.open(context)
        for function in (kind or file.tree).body:
            if isinstance(function, Definition) and function.name in self.known:
                delete(context, file, function, self.known[function.name])
                # Of a module's functions, the gate looks for users by itself.
                if kind and not _is_inherited(context, file, kind, function.name):
                    context.expects_no(f"$_.{function.name}")

    def sketches(self) -> Iterator[Sketch]:
        return (Sketch(self.owner, f"def {name}(...): ...") for name in self.known)


class NewBody(Rule):
    """A method with one of these fingerprints keeps its name, and gets a few lines for a body."""

    def __init__(self, place: Place, known: str, body: str) -> None:
        self.place, self.known, self.body = place, known.split(), dedent(body).strip()

    def __call__(self, context: Context) -> None:
        file, method = self.place.open(context)
        assert isinstance(method, ast.FunctionDef)
        if [*map(ast.dump, method.body)] == [*map(ast.dump, ast.parse(self.body).body)]:
            return
        _recognise(context, file, method, self.known, f"the known {method.name}")
        # The body names the parameters, which are no part of a fingerprint. The gate checks them.
        block = cst.IndentedBlock(cst.parse_module(self.body).body)
        file.replace(method, lambda it: it.with_changes(body=block))
        file.remove_unused_imports()

    def sketches(self) -> Iterator[Sketch]:
        yield Sketch(self.place, "...", self.body)


class DeleteModule(Rule):
    """One that is imported only for what it patches, with the fingerprints of its statements."""

    def __init__(self, module: Place, importer: Place, known: str) -> None:
        self.module, self.importer, self.known = module, importer, known.split()

    def __call__(self, context: Context) -> None:
        if not context.exists(self.module.path):
            return
        file, (importer, within) = context.file(self.module.path), self.importer.open(context)
        for statement in syntax.effective(file.tree.body):
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                _recognise(context, file, statement, self.known, f"the known {self.module}")
        assert within
        importer.one(f"import {self.module}", within).remove()
        context.remove(self.module.path)
        context.expects_no(f"import {self.module}")

    def sketches(self) -> Iterator[Sketch]:
        yield Sketch(self.importer, f"import {self.module}")
        yield Sketch(self.module)


class Never(Rule):
    """This condition is now always false. What ran only if it held goes, and so does the test."""

    def __init__(self, place: Place, condition: str) -> None:
        self.place, self.condition = place, condition

    def __call__(self, context: Context) -> None:
        file, within = self.place.open(context)
        if not (matches := self.place.find(context, self.condition)):
            raise self.place.missing(within, f"a test of `{self.condition}`", "none")
        for node in (match.node for match in matches):
            if file.draft.has_settled(file.span(node)):
                continue
            if isinstance(getattr(node, "ctx", None), ast.Store):
                file.remove(file.statement(node), with_comments=True)
            elif variable := file.assigned_to(node):
                file.remove(file.statement(node))
                for use in file.find("$it", file.enclosing(node, ast.FunctionDef), it=variable.id):
                    if use.node is not variable and not file.is_logged(use.node):
                        _decide(file, use.node, value=False)
            else:
                _decide(file, node, value=False)
        file.remove_unused_imports()

    def sketches(self) -> Iterator[Sketch]:
        yield Sketch(self.place, f"if {self.condition}: ...")


def delete(context: Context, file: Editor, function: Definition, known: str) -> None:
    _recognise(context, file, function, known.split(), f"the known {function.name}")
    file.remove(function, with_comments=True)
    file.remove_unused_imports()


def _is_inherited(context: Context, file: Editor, kind: ast.stmt, method: str) -> bool:
    """Whether its callers then reach a base's."""
    bases = map(file.resolve, getattr(kind, "bases", ()))
    return any(context.signature(f"{base}.{method}") is not None for base in bases)


def _recognise(context: Context, file: Editor, code: ast.stmt, known: list[str], name: str) -> None:
    try:
        file.recognise(code, known, name)
    except Drift as drift:  # so that one build names all that have changed
        context.report(drift)


def _decide(file: Editor, node: ast.expr, *, value: bool) -> None:
    match parent := file.parent(node):
        case ast.UnaryOp(ast.Not()):
            _decide(file, parent, value=not value)
        case ast.BoolOp(operator, operands):
            others = {f"o{at}": it for at, it in enumerate(operands) if it is not node}
            word = "and" if isinstance(operator, ast.And) else "or"
            if value == (word == "and"):
                file.replace(parent, f" {word} ".join(f"${name}" for name in others), **others)
            elif all(map(syntax.is_pure, others.values())):
                _decide(file, parent, value=value)
            else:
                raise file.drift(parent, "a test that only looks")
        case ast.If():
            _keep_branch(file, parent, parent.body if value else parent.orelse)
        case _:
            raise file.drift(node, "a condition that only chooses a branch")


def _keep_branch(file: Editor, choice: ast.If, branch: list[ast.stmt]) -> None:
    if file.code(choice).startswith("elif"):
        if branch is choice.body:
            raise file.drift(choice, "an `elif` that is ruled out")
        file.replace(file.enclosing(choice, ast.If) or choice, _without_first_elif)
        return
    file.remove_comments(choice, starting_at=lambda line: True)
    file.replace(choice, "$*branch", branch=branch) if branch else file.remove(choice)


def _without_first_elif(chain: cst.If) -> cst.If:
    return chain.with_changes(orelse=cst.ensure_type(chain.orelse, cst.If).orelse)
