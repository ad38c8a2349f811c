"""A target supplies everything that is specific to one package and one kind of hardware."""

import ast
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import entry_points
from pathlib import Path

from packaging.requirements import Requirement

from .errors import ForgeError
from .metadata import RequirementChange
from .project import InstallRules, Project
from .rewrite.outcome import Finding, Verdicts
from .rewrite.runtime import Runtime
from .rewrite.transform import Transform
from .rewrite.workspace import Workspace
from .verification import Verification, VerifyRequest


@dataclass(frozen=True, kw_only=True)
class Distribution(Project):
    transforms: tuple[Transform, ...]
    requirement_rules: Callable[[Sequence[Requirement], Workspace], list[RequirementChange]] = (
        lambda requirements, workspace: []
    )


@dataclass(frozen=True, kw_only=True)
class LoadedClass:
    """A class of the plugin that the main distribution loads by name, and how it then uses it."""

    name: str
    files: tuple[str, ...]
    """`fnmatch` patterns of the files in which the next three count."""
    held_in: tuple[str, ...] = ()
    """The variables that hold an object of it, such as `self.worker`."""
    made_by: str = ""
    """The variable that holds the class."""
    made_with: str = ""
    """A keyword that marks a dictionary as the constructor's arguments."""
    forwarders: tuple[str, ...] = ()
    """Functions that call the method which their first argument names."""
    wrapper: str = ""
    """A class of the main distribution that stands in front of it, and answers what it can."""


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """How things stood in a plugin's own release, so that a build need not read that."""

    digest: str
    """Of that release's Python files."""
    forms: Mapping[str, Collection[str]]


@dataclass(frozen=True, kw_only=True)
class Companion(Distribution):
    """A plugin that is forged beside the main distribution, and then requires exactly it."""

    is_companion = True

    brings: str
    """The features that are missing without it."""
    reached_modules: tuple[str, ...] = ()
    """Modules that are loaded by name, beside those of its entry points."""
    features: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Its features, each with `fnmatch` patterns of modules. The rest is its core."""
    messages: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The classes that it is handed, each with the usual names of their variables."""
    proven: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For a release of the plugin, those of the main distribution that it has been run with."""
    loaded_classes: tuple[LoadedClass, ...] = ()
    copies: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Its classes and functions that stand in for others without deriving from them."""
    shared_code: tuple[str, ...] = ()
    """Packages whose functions count as a part of any original that calls them."""
    on_its_device: Callable[[ast.expr], bool | None] = lambda test: None
    """What a question about the hardware comes to there; None for any other test."""
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    """By the release of the plugin."""
    verdicts: Verdicts = field(default_factory=dict)
    """On what has changed since its own release."""
    known_misfits: Verdicts = field(default_factory=dict)
    """On what does not fit, and does no harm."""
    porting_guide: str = ""


@dataclass(frozen=True, kw_only=True)
class Target:
    name: str
    label: str
    """The local version of its wheels."""
    distribution: Distribution
    default_release: str
    runtime: Path | None = None
    """A folder of modules for rewritten code to import; shipped as `<package>/_forge/`."""
    runtime_packages: Mapping[str, Path] = field(default_factory=dict)
    """Further folders of such modules, each shipped under its name below that package."""
    companion: Companion | None = None
    check_label: Callable[[str], None] = lambda label: None
    install: InstallRules | None = None
    audit: Callable[[Workspace], Mapping[str, Sequence[Finding]]] | None = None
    verify: Callable[[VerifyRequest], Verification] | None = None
    additions: Mapping[str, str] = field(default_factory=dict)
    """The ids that `--with` has added, each with a digest of its code."""
    added_runtimes: tuple[Path, ...] = ()

    @property
    def runtime_package(self) -> str:
        return f"{self.distribution.package}._forge"

    @property
    def transforms(self) -> tuple[Transform, ...]:
        return self.distribution.transforms + (self.companion.transforms if self.companion else ())

    def workspace(self, sources: Mapping[str, bytes]) -> Workspace:
        return Workspace(sources, self._runtime)

    def runtime_files(self, modules: Iterable[str]) -> dict[str, bytes]:
        return self._runtime.files(modules)

    @cached_property
    def _runtime(self) -> Runtime:
        folders = tuple(filter(None, [self.runtime, *self.added_runtimes]))
        return Runtime(self.runtime_package, folders, self.runtime_packages)

    def transform(self, id: str) -> Transform:
        known = {transform.id: transform for transform in self.transforms}
        if id not in known:
            from difflib import get_close_matches

            hint = "".join(f" Did you mean {m}?" for m in get_close_matches(id, known, 1, 0.4))
            raise ForgeError(f"There is no transform {id!r}.{hint} `forge list` shows them all.")
        return known[id]


def load_target(name: str | None) -> Target:
    """The installed target of that name; without a name, the only one."""
    installed = {entry.name: entry for entry in entry_points(group="forge.targets")}
    names = ", ".join(sorted(installed)) or "none"
    if name is None:
        if len(installed) != 1:
            raise ForgeError(f"Choose a target with --target. Installed: {names}.")
        (name,) = installed
    if name not in installed:
        raise ForgeError(f"There is no target {name!r}. Installed: {names}.")
    target = installed[name].load()
    if not isinstance(target, Target):
        raise ForgeError(f"The entry point {installed[name].value} is not a forge.Target.")
    ids = Counter(transform.id for transform in target.transforms)
    if twice := [id for id, times in ids.items() if times > 1]:
        raise ForgeError(f"The target {name} has two transforms with the id {twice[0]}.")
    return target
