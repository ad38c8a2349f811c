"""Check that a plugin fits the main distribution, both as they are forged."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from ..rewrite.index import Index
from ..rewrite.lines import StockLines
from ..rewrite.module import Located, Module
from ..rewrite.names import import_origin
from ..rewrite.outcome import Outcome, Site
from ..target import Companion
from ..tree import Tree
from . import fields, fit, imports, reach
from .guards import is_asked_for
from .messages import Messages

_HIDDEN = "it is gone, and the default of getattr hides that"
_UNHEEDED = "it is gone, so setting it has no effect"


@dataclass(frozen=True, order=True)
class Mismatch:
    missing: str
    file: str
    line: int
    is_fatal: bool
    problem: str = ""
    """What is wrong, where that is more than an error for a name that is gone."""
    feature: str = ""
    """The optional feature that the file belongs to; none for the plugin's core."""
    is_refused: bool = False
    """Whether it does no harm, since a transform refuses that feature."""
    names: tuple[str, ...] = ()
    """What is imported from a module that is gone."""

    @property
    def is_gone(self) -> bool:
        return self.problem in ("", _HIDDEN, _UNHEEDED)


def mismatches(
    plugin: Tree,
    changes: Mapping[str, bytes],
    companion: Companion,
    main: Mapping[str, bytes],
    outcomes: Sequence[Outcome],
) -> list[Mismatch]:
    pair = _Pair(plugin, {**plugin.sources, **changes}, companion, main, outcomes)
    stock_lines = StockLines(plugin.sources, changes)
    found = {mismatch for module in pair.modules for mismatch in pair.mismatches(module)}
    return sorted({replace(m, line=stock_lines.of(Site(m.file, m.line)).line) for m in found})


class _Pair:
    def __init__(
        self,
        plugin: Tree,
        sources: Mapping[str, bytes],
        companion: Companion,
        main: Mapping[str, bytes],
        outcomes: Sequence[Outcome],
    ) -> None:
        ours = Index(sources)
        self.modules = sorted(ours.paths)
        self._sources, self._companion = sources, companion
        self._index = Index({**main, **sources})
        self._theirs = {path.partition("/")[0] for path in main if "/" in path}
        roots = [*reach.entry_points(plugin), *companion.reached_modules]
        self._reached = reach.scopes(ours, roots)
        self._messages = Messages(self._index, main, companion.messages)
        self._refused = {feature for outcome in outcomes for feature in outcome.refused}
        self._supplied = {fit.short(name) for outcome in outcomes for name in outcome.supplied}

    def mismatches(self, module: str) -> Iterator[Mismatch]:
        path = self._index.paths[module]
        file = Module(path, self._sources[path])
        feature = _feature(module, self._companion)
        is_refused = feature in self._refused
        is_core = not feature and module.partition(".")[0] == self._companion.package
        matters = (is_core or module in self._reached) and not is_refused
        known = self._companion.known_misfits.get(module, ())
        excused = {*known, *self._supplied}

        def at(node: Located, name: str, is_fatal: bool, problem: str = "") -> Mismatch:
            is_harmless = is_refused and not is_fatal
            return Mismatch(name, path, node.lineno, is_fatal, problem, feature, is_harmless)

        # An import that always runs stops the server even where its feature is refused.
        scopes = {scope for scope in self._reached if scope.partition(":")[0] == module}
        scopes |= {module} if is_core else set()
        certain = {statement for scope in scopes for statement in reach.body(file, scope)}
        for statement, name in imports.missing(file, self._index, self._theirs):
            if fit.short(name) not in excused:
                names = _taken(file, statement, name)
                yield replace(at(statement, name, statement in certain), names=names)
        for node, name, problem in fit.misfits(file, self._index, self._theirs, known):
            yield at(node, name, matters, problem)
        uses = fields.uses(file, self._messages, self._theirs)
        for node, name, problem in fit.method_calls(file, self._index, uses):
            if fit.short(name) not in known:
                yield at(node, name, matters, problem)
        gone = [*imports.missing_attributes(file, self._index, self._theirs), *_gone(file, uses)]
        for node, name in gone:
            if fit.short(name) not in excused:
                problem = _effect(node)
                yield at(node, name, matters and problem != _UNHEEDED, problem)


def _feature(module: str, companion: Companion) -> str:
    for feature, patterns in companion.features.items():
        if any(fnmatchcase(module, pattern) for pattern in patterns):
            return feature
    return ""


def _taken(file: Module, statement: imports.Import, missing: str) -> tuple[str, ...]:
    is_module = isinstance(statement, ast.ImportFrom) and (
        import_origin(statement, file.package) == missing
    )
    return tuple(alias.name for alias in statement.names) if is_module else ()


def _gone(file: Module, uses: Sequence[fields.Use]) -> Iterator[tuple[ast.expr, str]]:
    for use in (use for use in uses if use.message.lacks(use.field)):
        if not is_asked_for(file, use.node, use.field):
            yield use.node, f"{use.message.name}.{use.field}"


def _effect(node: Located) -> str:
    match node:
        case ast.Call(args=[_, _, _]):
            return _HIDDEN
        case ast.Attribute(ctx=ast.Store()):
            return _UNHEEDED
    return ""
