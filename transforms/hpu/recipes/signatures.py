"""Give a function of the plugin a parameter that vLLM's has gained."""

import ast
from collections.abc import Iterator, Mapping
from functools import reduce
from inspect import Parameter

import libcst as cst

from forge import Context, Editor, Match, syntax

from .places import Place
from .recipe import Rule, Sketch

_TIGHT = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))


class PassOn(Rule):
    """A method takes the parameter, and gives it to the one that it overrides."""

    def __init__(self, method: Place, parameter: str, default: str) -> None:
        self.method, self.parameter, self.default = method, parameter, default
        self.name = method.name.rpartition(".")[2]

    def __call__(self, context: Context) -> None:
        file, method = self.method.open(context)
        assert method
        inherited = file.one(f"super().{self.name}($*_)", method)
        _pass_on(file, method, inherited, {self.parameter: self.default})

    def sketches(self) -> Iterator[Sketch]:
        code = "def {0}(...{1}):\n    super().{0}(...{2})"
        taken, given = (f", {self.parameter}={it}" for it in (self.default, self.parameter))
        yield Sketch(
            self.method, code.format(self.name, "", ""), code.format(self.name, taken, given)
        )


class PassOnNew(Rule):
    """A constructor takes each optional parameter that its base's has gained, and passes it on."""

    def __init__(self, kind: Place) -> None:
        self.kind = kind

    def __call__(self, context: Context) -> None:
        file, kind = self.kind.open(context)
        assert isinstance(kind, ast.ClassDef)
        method = file.function(f"{kind.name}.__init__")
        wanted = context.signature(file.resolve(kind.bases[-1]) or "")
        if not wanted or method.args.kwarg:
            return
        inherited = file.one("super().__init__($*_)", method)
        known = {*syntax.parameters(method), *(it.arg for it in inherited.node.keywords)}
        new = {
            it.name: repr(it.default)
            for it in [*wanted.parameters.values()][len(inherited.node.args) :]
            if it.name not in known and it.default not in (Parameter.empty, ...)
        }
        if new:
            _pass_on(file, method, inherited, new)

    def sketches(self) -> Iterator[Sketch]:
        return PassOn(self.kind / "__init__", "new", "None").sketches()


def _pass_on(file: Editor, method: ast.stmt, call: Match, defaults: Mapping[str, str]) -> None:
    call.replace(lambda node: reduce(_passing_on, defaults, node))
    file.replace(method, lambda node: reduce(with_parameter, defaults.items(), node))


def with_parameter(function: cst.FunctionDef, parameter: tuple[str, str]) -> cst.FunctionDef:
    """`parameter` is the name and the default."""
    name, default = parameter
    new = cst.Param(cst.Name(name), equal=_TIGHT, default=cst.parse_expression(default))
    return function.with_deep_changes(function.params, params=[*function.params.params, new])


def _passing_on(call: cst.Call, name: str) -> cst.Call:
    """Laid out like the arguments before it."""
    *others, last = call.args
    between = others[-1].comma if others else cst.MaybeSentinel.DEFAULT
    before = last.with_changes(comma=between, whitespace_after_arg=cst.SimpleWhitespace(""))
    new = last.with_changes(keyword=cst.Name(name), equal=_TIGHT, value=cst.Name(name), star="")
    return call.with_changes(args=[*others, before, new])
