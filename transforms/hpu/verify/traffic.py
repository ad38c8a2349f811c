"""Serve mixed traffic in the user's interpreter, and give a check for each feature."""

import itertools
from collections.abc import Callable
from dataclasses import replace

from forge import Check

from .interpreter import SERVING, Interpreter
from .serving.engines import VARIABLES
from .serving.features import FEATURES

NO_PLUGIN = Check(
    "serving",
    "cannot-run",
    "Intel's plugin, vllm-gaudi, serves the requests, and it is not installed or is switched off. "
    "The simulator's own worker only samples greedily.",
)


def try_features(
    interpreter: Interpreter, progress: Callable[[str], None] = lambda step: None
) -> list[Check]:
    numbers = itertools.count(1)
    progress("Making the tiny model ...")
    run = interpreter.run(
        *("by_feature", *interpreter.card_option),
        package=SERVING,
        variables=VARIABLES,
        on_start=lambda name: progress(f"Serving {name} ({next(numbers)} of {len(FEATURES)}) ..."),
    )
    if not run.records:
        said = run.log.strip().rpartition("\n")[2]
        return [Check("serving", "cannot-run", f"no traffic was sent: {said}", run.log_tail)]
    return [replace(run.check(it.name), name=f"serving {it.name}") for it in FEATURES]
