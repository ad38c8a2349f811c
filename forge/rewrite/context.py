"""What a transform's `rewrite` is given."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from ..errors import ForgeError
from .editor import Editor
from .outcome import Drift, Outcome, Status
from .transform import Transform
from .workspace import Workspace


@dataclass(frozen=True)
class Main:
    """What a companion's transform may know of the main distribution."""

    statuses: Mapping[str, Status] = field(default_factory=dict)
    workspace: Workspace = field(default_factory=lambda: Workspace({}, ""))


class Context:
    def __init__(self, transform: Transform, workspace: Workspace, main: Main) -> None:
        self.main = main
        self.outcome = Outcome(transform.id, Status.APPLIED)
        self._transform = transform
        self._workspace = workspace
        self._last_path = transform.files[0]

    def file(self, path: str) -> Editor:
        """A file that must be there. Its absence is drift."""
        if path not in self._workspace.sources:
            raise Drift(path, None, "this file", "no such file")
        self._last_path = path
        file = self._workspace.parse(path)
        file.outcome = self.outcome
        return file

    def files(
        self, *triggers: str, unless: Callable[[str], bool] = lambda path: False
    ) -> Iterator[Editor]:
        """The declared files that hold one of these strings; by default, a declared trigger."""
        paths = [p for p in self._workspace.paths(*self._transform.files) if not unless(p)]
        return map(
            self.file, self._workspace.mentioning(paths, triggers or self._transform.triggers)
        )

    def exists(self, pattern: str) -> bool:
        return bool(self._workspace.paths(pattern))

    def each(self, *steps: Callable[["Context"], None]) -> None:
        """Run independent steps, so that drift in one does not hide drift in the next."""
        for step in steps:
            try:
                step(self)
            except Drift as drift:
                self.report(drift)
            except RecursionError:
                raise ForgeError(f"{self._last_path} is nested too deeply to rewrite.") from None

    def report(self, drift: Drift) -> None:
        """Record drift and go on."""
        self.outcome.drift.append(drift)

    def not_needed(self, evidence: str) -> None:
        """Give positive evidence that the tree lacks the fault."""
        self.outcome.evidence = evidence
