"""Run steps, and append a line of JSON for each to a file: `_runner FILE MODULE:FUNCTION...`.

Importing vLLM is slow, so several steps share one import, and each then runs in a fork.
"""

import gc
import importlib
import os
import signal
import sys
import traceback
from pathlib import Path

from ._patches import active_patches
from ._results import record, write

SECONDS_PER_STEP = 600
# Most steps need these, and would otherwise each import them again.
SHARED_IMPORTS = ("vllm.config", "vllm.model_executor.layers.linear")


def load_vllm() -> dict[str, object]:
    """Load the platform and the plugins, as an engine does, and say what came of it."""
    import vllm.plugins
    from vllm.platforms import current_platform

    platform = f"{type(current_platform).__module__}.{type(current_platform).__name__}"
    if current_platform.device_type != "hpu":
        raise RuntimeError(f"vLLM chose the platform {platform}, which is not an HPU's")
    vllm.plugins.load_general_plugins()
    for name in SHARED_IMPORTS:
        importlib.import_module(name)
    return {"platform": platform, "patches": active_patches()}


def run_step(results: Path, step: str) -> None:
    signal.alarm(SECONDS_PER_STEP)
    module, _, function = step.partition(":")
    record(results, step, lambda: getattr(importlib.import_module(module), function)())


def run_in_fork(results: Path, step: str) -> None:
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        run_step(results, step)
    finally:
        os._exit(0)


def main(results: Path, steps: list[str]) -> None:
    try:
        write(results, "load", result="passed", **load_vllm())
    except Exception as error:
        detail = f"{type(error).__name__}: {error}"
        write(results, "load", result="failed", detail=detail, trace=traceback.format_exc())
        return
    gc.freeze()  # or each fork's first collection would copy all of vLLM's memory
    for step in steps:
        (run_in_fork if len(steps) > 1 else run_step)(results, step)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
