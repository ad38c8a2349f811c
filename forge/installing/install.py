"""Replace an environment's stock distributions by the forged ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from .. import metadata
from ..errors import ForgeError
from ..interpreter import Interpreter
from ..packaging import wheel
from ..packaging.archive import write_zip
from ..packaging.install import outside_requirements
from ..plan import Plan
from ..project import InstallRules
from ..sources.checks import some
from ..tree import File
from .changes import Changes
from .holdings import Holding
from .requirements import Requirements
from .staging import stage
from .stock import Stock


@dataclass
class Install:
    changes: Changes
    plan: Plan
    _requirements: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._transaction = self.changes.transaction
        self._places = self._transaction.places
        self._stock = Stock(self.changes)
        rules = self.plan.target.install or InstallRules(protected=(), if_absent="")
        self._resolver = Requirements(self._places, rules)

    def prepare(self, with_requirements: bool) -> None:
        """Check and list all that would change. Nothing is written."""
        for part in self.plan.parts:
            self.changes.announce(self.changes.holding(part.distribution.name), str(part.version))
        if plugin := self._plugin_to_give_back():
            self.changes.announce_return(plugin)
        self._choose_requirements(with_requirements)
        for name, version in self._requirements.items():
            self.changes.announce(self.changes.holding(name), version)

    def stage(self) -> None:
        """Lay everything out in the store. The environment's packages stay as they are."""
        store = self._transaction.store
        self.changes.forget_stale()
        if self._requirements:
            # Not in the store, where a pip that outlives forge would go on writing.
            with TemporaryDirectory() as downloads:
                for path in self._resolver.download(self._requirements, Path(downloads)):
                    self._bring(parse_wheel_filename(path.name)[0], path)
        scratch = store.new_folder("wheels")
        for part in self.plan.parts:
            source = None
            if self._stock.is_lacking(part):
                source = store.new_folder(part.tree.name) / "stock.whl"
                _write(source, wheel.stock_members(part.tree))
            _write(scratch / wheel.file_name(part), wheel.members(part))
            self._bring(part.distribution.name, scratch / wheel.file_name(part), source)
        if plugin := self._plugin_to_give_back():
            self.changes.give_back(plugin)

    def carry_out(self) -> None:
        self.changes.carry_out(self._warn_if_hidden)

    def _bring(self, name: str, path: Path, source: Path | None = None) -> None:
        holding = self.changes.holding(name)
        scheme, python = self._places.scheme(holding.site), self._places.interpreter.executable
        staged = stage(path, self.changes.new_snapshot(holding), scheme, python)
        self.changes.bring(holding, staged, source)

    def _plugin_to_give_back(self) -> Holding | None:
        """A forged plugin works only with the vLLM that was forged beside it."""
        companion = self.plan.target.companion
        if not companion or self.plan.companion:
            return None
        holding = self.changes.holding(companion.name)
        if holding.slot and not holding.current:
            return None
        earlier = self._stock.forged_by_hand(companion)
        if earlier and earlier.companion_of != self.plan.main.manifest.build:
            raise ForgeError(
                f"{companion.name} was forged for another build, and would fail on this one. "
                f"Pass the stock {companion.name} {earlier.source['version']} with --plugin, "
                "or reinstall it with pip."
            )
        return holding if holding.slot else None

    def _choose_requirements(self, may_install: bool) -> None:
        """What was unmet before forge came is the owner's choice, and gets only a warning."""
        resolver, needs = self._resolver, outside_requirements(self.plan)
        left = {*self._unmet_by_owner(), *resolver.rules.protected}
        unmet = resolver.unmet(needs)
        wanted = [need for need in unmet if may_install and _name(need) not in left]
        if others := {f"{need.name}{need.specifier}" for need in unmet if need not in wanted}:
            self._transaction.warn(f"These requirements are not met, and stay so: {some(others)}.")
        if wanted:
            versions = resolver.resolve(wanted, [need for need in needs if need not in unmet])
            forged = {part.distribution.name: str(part.version) for part in self.plan.parts}
            self._requirements = {name: v for name, v in versions.items() if name not in forged}
            for sentence in resolver.broken_by(self._requirements, besides=forged):
                self._transaction.warn(sentence)

    def _unmet_by_owner(self) -> set[str]:
        """Not what another release asks for anew, nor a version that forge has put there."""
        unchanged: set[Requirement] = set()
        for part in self.plan.parts:
            asked = metadata.requirements(part.tree.dist_info["METADATA"].read())
            unchanged |= set(asked) & set(self._stock.requirements(part))
        names = map(_name, self._resolver.unmet(unchanged))
        return {name for name in names if not self.changes.holding(name).slot}

    def _warn_if_hidden(self) -> None:
        projects = [part.distribution for part in self.plan.parts]
        python = self._places.interpreter.executable
        origins = Interpreter.ask(python, *(project.package for project in projects)).origins
        for project in projects:
            ours = self._places.site_for(project.name) / project.package
            if (origin := origins.get(project.package)) and origin.parent != ours:
                self._transaction.warn(
                    f"Python imports {origin.parent}, which hides the forged {project.name}. "
                    "Take that folder off PYTHONPATH, or out of the .pth file that adds it."
                )


def _name(requirement: Requirement) -> str:
    return canonicalize_name(requirement.name)


def _write(path: Path, members: Mapping[str, File]) -> None:
    with path.open("wb") as stream:
        write_zip(stream, members)
