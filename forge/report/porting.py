"""The porting work, for a person or a program to read."""

import json
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import groupby

from ..pairing.mismatch import Mismatch
from ..pairing.work import BROKEN, CHANGED, MOVED, Task
from ..plan import Plan
from ..target import Baseline
from .text import count, plain, styled, wrapped

_TO_DO = {
    MOVED: "Read the new code. If it does the same, add this to the table of moves:",
    BROKEN: "Mend it in a port, or refuse its feature. If it does no harm, it is a known misfit:",
    CHANGED: "Record a verdict, with `harmless`, `ported` or `refused`:",
}


def work_lines(plan: Plan, tasks: Sequence[Task], since: str) -> list[str]:
    tree = plan.main.tree
    if plan.is_sound:
        return [styled(f"{tree.name} {tree.version}: nothing is left to port.", bold=True)]
    numbered = enumerate(tasks, 1)
    lines = [line for it in numbered for line in _task_lines(*it, since, str(tree.version))]
    drifted = count(sum(bool(it.drift) for it in plan.outcomes), "drifted transform")
    left = f"{drifted} and {count(len(tasks), 'task')}. Mend from the top, and run this again."
    return [*lines, "", styled(f"{tree.name} {tree.version}: {left}", bold=True)]


def _task_lines(number: int, task: Task, since: str, release: str) -> list[str]:
    lines = ["", styled(f"{number}. {task.kind}: {task.name}", bold=True)]
    lines += wrapped(f"touches: {', '.join(task.features)}", "   ")
    for it in task.breaks:
        lines += wrapped(f"{it.file}:{it.line}: {it.problem or 'it is gone'}", "   ")
    lines += [
        plain(f"   upstream, from {since} to {release}:"),
        *difference(task.before, task.after),
    ]
    lines += ["   the plugin, as it is forged:", *_indented(task.breaks[0].plugin.splitlines())]
    return [*lines, f"   {_TO_DO[task.kind]}", *_indented(rows(task, release).splitlines())]


def task_as_dict(task: Task, release: str) -> dict[str, object]:
    return {
        "kind": task.kind,
        "name": task.name,
        "features": task.features,
        "places": [{"file": it.file, "line": it.line, "problem": it.problem} for it in task.breaks],
        "before": task.before,
        "after": task.after,
        "plugin": task.breaks[0].plugin,
        "moves": task.homes,
        "rows": rows(task, release),
    }


def difference(before: str, after: str) -> list[str]:
    lines = [*unified_diff(before.splitlines(), after.splitlines(), lineterm="")][2:]
    return _indented(lines or [f" {line}" for line in after.splitlines()] or ["(no code)"])


def rows(task: Task, release: str) -> str:
    """As TOML. A verdict's reason is left empty, and clears nothing until it is given."""
    return "\n".join(_moves(task) if task.kind == MOVED else _verdicts(task.breaks, release))


def baseline_lines(baseline: Baseline) -> list[str]:
    forms = (f"{json.dumps(key)} = {json.dumps([*it])}" for key, it in baseline.forms.items())
    head = "# From `forge port --baseline`: the forms of all that the plugin overrides or lacks."
    return [head, f'digest = "{baseline.digest}"', "", "[forms]", *forms]


def _moves(task: Task) -> Iterator[str]:
    for module, names in groupby(task.homes, lambda name: name.rpartition(".")[0]):
        yield f'["{module}"]'
        yield from (f'{name.rpartition(".")[2]} = ["{task.homes[name]}"]' for name in names)


def _verdicts(breaks: Sequence[Mismatch], release: str) -> list[str]:
    keys, forms = sorted({it.key for it in breaks}), sorted({it.form for it in breaks})
    seen = ", ".join(f'{form} = "{release}"' for form in forms)
    return ["[[verdicts]]", f"on = {json.dumps(keys)}", f"forms = {{ {seen} }}", 'harmless = ""']


def _indented(lines: Sequence[str]) -> list[str]:
    colours = {"+": "green", "-": "red"}
    return [f"      {styled(line, colours.get(line[:1]))}".rstrip() for line in lines]
