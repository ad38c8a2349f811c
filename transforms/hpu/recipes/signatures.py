"""Give a function of the plugin a parameter that vLLM's has gained."""

from collections.abc import Iterator
from functools import partial

import libcst as cst

from forge import Context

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
        inherited.replace(partial(_passing_on, name=self.parameter))
        file.replace(method, partial(with_parameter, name=self.parameter, default=self.default))

    def sketches(self) -> Iterator[Sketch]:
        code = "def {0}(...{1}):\n    super().{0}(...{2})"
        taken, given = (f", {self.parameter}={it}" for it in (self.default, self.parameter))
        yield Sketch(
            self.method, code.format(self.name, "", ""), code.format(self.name, taken, given)
        )


def with_parameter(function: cst.FunctionDef, name: str, default: str) -> cst.FunctionDef:
    new = cst.Param(cst.Name(name), equal=_TIGHT, default=cst.Name(default))
    return function.with_deep_changes(function.params, params=[*function.params.params, new])


def _passing_on(call: cst.Call, name: str) -> cst.Call:
    """Laid out like the arguments before it."""
    *others, last = call.args
    between = others[-1].comma if others else cst.MaybeSentinel.DEFAULT
    before = last.with_changes(comma=between, whitespace_after_arg=cst.SimpleWhitespace(""))
    new = last.with_changes(keyword=cst.Name(name), equal=_TIGHT, value=cst.Name(name), star="")
    return call.with_changes(args=[*others, before, new])
