"""Generate with a real model in the user's interpreter."""

import json
import re
from collections.abc import Callable
from dataclasses import replace

from forge import Check

from .interpreter import Interpreter
from .probes._card import why_refused
from .probes._model import STEPS

# The caller sees only that the engine died. The cause is in the engine's own log.
ENGINE_ERROR = re.compile(r"^\(EngineCore.*?\b(\w+(?:Error|Exception)(?:: .*)?)$", re.MULTILINE)


def try_model(
    interpreter: Interpreter,
    model: str,
    progress: Callable[[str], None] = lambda step: None,
    **options: object,
) -> list[Check]:
    """`options` go to `vllm.LLM`."""
    spawn = {"VLLM_WORKER_MULTIPROC_METHOD": "spawn"}  # as Intel's plugin asks
    run = interpreter.run(
        *("_model", model, json.dumps(options)),
        variables=spawn,
        on_start=lambda step: progress(f"Trying the model: {step} ..."),
    )
    first = run.check(STEPS[0])
    started = first.ok
    if not started and (refusal := why_refused(f"{run.log}\n{first.trace}")):
        return [Check(f"model {first.name}", "cannot-run", refusal, first.trace)]
    checks = [run.check(step) for step in (STEPS if started else STEPS[:1])]
    cause = ENGINE_ERROR.search(run.log)
    if started and checks[-1].ok and run.status:
        checks[-1] = Check(STEPS[-1], "failed", f"ended with status {run.status}", run.log_tail)
    for index, check in enumerate(checks):
        if cause and not check.ok and "Engine" in check.detail:
            checks[index] = replace(check, detail=f"the engine died: {cause[1]}")
    return [replace(check, name=f"model {check.name}") for check in checks]
