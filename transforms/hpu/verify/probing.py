"""Find the probes, run their steps, and give one result for each transform."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from forge import Check

from ..rules.folders import FOLDERS
from .interpreter import Interpreter, Run
from .probes._card import headline
from .staging import PROBES_FOLDER, staged_name

WORST_FIRST = ("failed", "cannot-run", "passed", "not-needed")


@dataclass(frozen=True)
class Probe:
    id: str
    steps: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()
    needs_plugin: bool = False


def find_probes() -> list[Probe]:
    """Those of vLLM's transforms, then those of the plugin's."""
    folders = PROBES_FOLDER, *(it / "probes" for it in FOLDERS)
    probes = (_read_probe(path) for folder in folders for path in folder.glob("[!_]*.py"))
    return sorted(probes, key=lambda probe: (probe.needs_plugin, probe.id))


def _read_probe(path: Path) -> Probe:
    """Without importing it, since forge's own interpreter may have no torch."""
    steps, variables = [], {}
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.FunctionDef) and node.name.partition("_")[0] == "probe":
            steps.append(f"{staged_name(path)}:{node.name}")
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "VARIABLES":
            variables = ast.literal_eval(node.value)
    id, needs_plugin = path.stem.replace("_", "-"), path.parent != PROBES_FOLDER
    return Probe(id, tuple(steps), tuple(variables.items()), needs_plugin)


def run_probes(
    interpreter: Interpreter,
    probes: Sequence[Probe],
    statuses: Mapping[str, str],
    progress: Callable[[str], None] = lambda step: None,
) -> tuple[dict[str, str], list[Check]]:
    """Facts about the loaded vLLM, and the checks."""
    announce = _announcer(probes, progress)

    def run(batch: _Batch) -> Run:
        arguments = *interpreter.card_option, *batch.steps
        variables = dict(batch.variables)
        return interpreter.run("_runner", *arguments, variables=variables, on_start=announce)

    plain, *special = _batches(probes, share=interpreter.simulate)
    progress("Loading vLLM ...")
    first = run(plain)
    if not first.check("load").ok:
        return {}, _not_loaded(first, probes)

    results = _results(first, plain.steps)
    for batch in special:
        results |= _results(run(batch), batch.steps)
    loaded = first.records["load"]
    facts = {"platform": loaded["platform"]}
    if loaded["patches"]:
        facts["plugin patches"] = "\n".join(loaded["patches"])
    return facts, [
        _conclude(probe.id, [results[step] for step in probe.steps], statuses.get(probe.id))
        for probe in probes
    ]


def _announcer(probes: Sequence[Probe], progress: Callable[[str], None]) -> Callable[[str], None]:
    """Names each probe once, as the first of its steps starts."""
    firsts = {probe.steps[0]: probe.id for probe in probes}
    numbers = itertools.count(1)

    def announce(step: str) -> None:
        if step in firsts:
            progress(f"Probing {firsts[step]} ({next(numbers)} of {len(probes)}) ...")

    return announce


def _not_loaded(run: Run, probes: Iterable[Probe]) -> list[Check]:
    load, record = run.check("load"), run.records.get("load", {})
    name, each = "platform", Check("", "cannot-run", "vLLM did not load")
    if record.get("no_card"):
        name, each = "card", Check("", "cannot-run", headline(load.detail))
    elif record.get("broken_import"):  # which each probe would meet
        each = Check("", "failed", f"vLLM did not load: {load.detail}")
    return [replace(load, name=name), *(replace(each, name=probe.id) for probe in probes)]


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
    """vLLM loads by itself, so if it didn't here, the probe's variables or the card are why."""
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
