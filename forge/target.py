"""A target supplies everything that is specific to one package and one kind of hardware."""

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
from .rewrite.outcome import Finding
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
class Companion(Distribution):
    """A plugin that is forged beside the main distribution, and then requires exactly it."""

    is_companion = True

    brings: str
    """The features that are missing without it."""
    reached_modules: tuple[str, ...] = ()
    """Modules that are loaded by name, beside those of its entry points."""
    known_misfits: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For a module of the plugin, what it does not fit even in a released pair: `Class.name`."""
    features: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Its optional features, each with `fnmatch` patterns of modules. The rest is its core."""
    messages: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The classes whose fields it must fit, each with the usual names of their variables."""
    proven: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For a release of the plugin, those of the main distribution that it has been run with."""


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
