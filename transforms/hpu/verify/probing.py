"""Find the probes, run their steps, and give one result for each transform."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forge import Check

from .interpreter import PROBES, Interpreter, Run

WORST_FIRST = ("failed", "cannot-run", "passed", "not-needed")


@dataclass(frozen=True)
class Probe:
    id: str
    steps: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()

    @property
    def needs_plugin(self) -> bool:
        return self.id.startswith("plugin-")


def find_probes(folder: Path = Path(__file__).parent / "probes") -> list[Probe]:
    probes = map(_read_probe, sorted(folder.glob("[!_]*.py")))
    return sorted(probes, key=lambda probe: probe.needs_plugin)


def _read_probe(path: Path) -> Probe:
    """Without importing it, since forge's own interpreter may have no torch."""
    steps, variables = [], {}
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.FunctionDef) and node.name.partition("_")[0] == "probe":
            steps.append(f"{PROBES}.{path.stem}:{node.name}")
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "VARIABLES":
            variables = ast.literal_eval(node.value)
    return Probe(path.stem.replace("_", "-"), tuple(steps), tuple(variables.items()))


def run_probes(
    interpreter: Interpreter, probes: Sequence[Probe], statuses: Mapping[str, str]
) -> tuple[dict[str, str], list[Check]]:
    """Facts about the loaded vLLM, and the checks."""
    plain, *special = _batches(probes, share=interpreter.simulate)
    first = interpreter.run("_runner", *plain.steps)
    if not (load := first.check("load")).ok:
        unrun = [Check(probe.id, "cannot-run", "vLLM did not load") for probe in probes]
        return {}, [replace(load, name="platform"), *unrun]

    results = _results(first, plain.steps)
    for batch in special:
        run = interpreter.run("_runner", *batch.steps, variables=dict(batch.variables))
        results |= _results(run, batch.steps)
    loaded = first.records["load"]
    facts = {"platform": loaded["platform"]}
    if loaded["patches"]:
        facts["plugin patches"] = "\n".join(loaded["patches"])
    return facts, [
        _conclude(probe.id, [results[step] for step in probe.steps], statuses.get(probe.id))
        for probe in probes
    ]


@dataclass(frozen=True)
class _Batch:
    variables: tuple[tuple[str, str], ...]
    steps: list[str]


def _batches(probes: Iterable[Probe], share: bool) -> list[_Batch]:
    """What each process runs. The first sets no variables. A card can't be shared with a fork."""
    steps: defaultdict[tuple[tuple[str, str], ...], list[str]] = defaultdict(list, {(): []})
    alone = []
    for probe in probes:
        if share:
            steps[probe.variables] += probe.steps
        else:
            alone += [_Batch(probe.variables, [step]) for step in probe.steps]
    return [_Batch(*item) for item in steps.items()] + alone


def _results(run: Run, steps: Iterable[str]) -> dict[str, Check]:
    """vLLM loads by itself, so if it didn't here, that is the fault of the probe's variables."""
    load = run.check("load")
    return {step: run.check(step) if load.ok else load for step in steps}


def _conclude(id: str, steps: Sequence[Check], status: str | None) -> Check:
    check = replace(min(steps, key=lambda step: WORST_FIRST.index(step.result)), name=id)
    if check.result == "passed" and status == "not-needed":
        return replace(check, result="not-needed", detail="passes with no rewrite")
    if check.result == "not-needed" and status in ("applied", "already-applied"):
        return replace(check, result="warning", detail=f"rewritten, but untested: {check.detail}")
    if not check.ok and status == "skipped":
        return replace(check, detail=f"skipped in the build: {check.detail}")
    return check
