"""Serve mixed traffic in the user's interpreter, and give a check for each feature."""

import itertools
from collections.abc import Callable
from dataclasses import replace

from forge import Check

from .interpreter import SERVING, TWINS, Interpreter
from .serving.engines import VARIABLES
from .serving.features import FEATURES, TWIN_FEATURES

_PROGRAMS = (SERVING, "by_feature", FEATURES), (TWINS, "by_row", TWIN_FEATURES)
NO_PLUGIN = Check(
    "serving",
    "cannot-run",
    "Intel's plugin, vllm-gaudi, serves the requests, and it is not installed or is switched off. "
    "The simulator's own worker only samples greedily.",
)


def try_features(
    interpreter: Interpreter, progress: Callable[[str], None] = lambda step: None
) -> list[Check]:
    numbers, total = itertools.count(1), len(FEATURES) + len(TWIN_FEATURES)
    progress("Making the tiny model ...")
    checks = []
    for package, module, features in _PROGRAMS:
        run = interpreter.run(
            *(module, *interpreter.card_option),
            package=package,
            variables=VARIABLES,
            on_start=lambda name: progress(f"Serving {name} ({next(numbers)} of {total}) ..."),
        )
        if not run.records:
            said = run.log.strip().rpartition("\n")[2]
            return [Check("serving", "cannot-run", f"no traffic was sent: {said}", run.log_tail)]
        checks += [replace(run.check(it.name), name=f"serving {it.name}") for it in features]
    return checks
