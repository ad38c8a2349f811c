"""From command-line options to a plan."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..carrying import Releases
from ..errors import ForgeError
from ..folders import STORE
from ..interpreter import Interpreter
from ..metadata import checked_label
from ..plan import Plan, in_plugin, make_plan
from ..project import Project
from ..report import summary
from ..report.data import plan_as_dict
from ..report.text import note, show, show_json, warn
from ..selection import select
from ..sources import read_path, read_source
from ..sources.checks import python_misfit
from ..sources.environment import Environment
from ..sources.installed import read_installed
from ..target import Target
from ..tree import Tree


@dataclass(frozen=True)
class Choice:
    plugin: str | None = None
    no_plugin: bool = False
    carry_from: str | None = None
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    local_version: str | None = None


Finder = Callable[[Project], Path | None]
"""Gives what to read where no option names a source: a dist-info, an egg-link or a wheel."""


def plan_for(
    target: Target,
    source: str | None,
    choice: Choice,
    find: Finder | None = None,
    python: Interpreter | None = None,
) -> Plan:
    """Without `find`, the active environment counts, but only while there is no `source`.

    Sources that `python` is too old or too new for are refused before anything is rewritten.
    """
    if "" in (source, choice.plugin):
        raise ForgeError("--source and --plugin cannot be empty. Is a shell variable unset?")
    if choice.carry_from == "":
        raise ForgeError("--carry-from cannot be empty. Is a shell variable unset?")
    label = checked_label(target.label if choice.local_version is None else choice.local_version)
    target.check_label(label)
    find = find or _in_active_environment(target, source)
    main = target.distribution
    releases = Releases(main, note, choice.carry_from, partial(find, main))
    plugin = _read_plugin(target, choice, find)
    selected = select(target, with_companion=bool(plugin), only=choice.only, skip=choice.skip)
    absent = target.companion.transforms if target.companion and not plugin else ()
    for id in (t.id for t in absent if t.id in target.additions and t.id not in choice.skip):
        warn(f"{id} rewrites the plugin, and this build has none. Name it with --plugin.")
    tree = _read_main(target, source, find)
    if python:
        _check_python(python, [tree, plugin] if plugin else [tree])
    for warning in tree.warnings + (plugin.warnings if plugin else []):
        warn(warning)
    if tree.version.is_devrelease:
        note(f"{tree.name} {tree.version} is a development version; forge is tested on releases.")
    return make_plan(target, tree, plugin, selected, label, releases)


def require_sound(plan: Plan, as_json: bool) -> None:
    show(summary.problems(plan), err=True)
    if not plan.is_sound:
        if as_json:
            show_json(plan_as_dict(plan))
        note("Nothing was written.")
        raise SystemExit(1)


def _check_python(python: Interpreter, trees: list[Tree]) -> None:
    for tree in trees:
        if misfit := python_misfit(tree, str(python.executable), python.version):
            raise ForgeError(f"{misfit} Choose another release, or another Python with --python.")


def _in_active_environment(target: Target, source: str | None) -> Finder:
    environment = Environment(()) if source else Environment.active(target.distribution.name)
    return lambda project: environment.dist_info(project.name)


def _read_found(path: Path, project: Project) -> Tree:
    how = "kept" if STORE in path.parts else "installed"
    note(f"Using the {project.name} {how} in {path.parent}.")
    return (read_path if path.suffix == ".whl" else read_installed)(path, project)


def _read_main(target: Target, source: str | None, find: Finder) -> Tree:
    distribution = target.distribution
    if source is None:
        if found := find(distribution):
            return _read_found(found, distribution)
        source = target.default_release
        note(f"No {distribution.name} is installed; using {source}, the newest validated release.")
    return read_source(source, distribution, note)


def _read_plugin(target: Target, choice: Choice, find: Finder) -> Tree | None:
    companion = target.companion
    if choice.plugin and choice.no_plugin:
        raise ForgeError("Give --plugin or --no-plugin, not both.")
    if companion is None:
        if choice.plugin:
            raise ForgeError(f"The target {target.name} has no plugin. Leave out --plugin.")
        return None
    try:
        if choice.plugin:
            return read_path(Path(choice.plugin), companion)
        if not choice.no_plugin and (found := find(companion)):
            return _read_found(found, companion)
    except ForgeError as error:
        raise in_plugin(error) from error
    return None
