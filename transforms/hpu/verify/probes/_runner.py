"""Run steps, and append their results to a file: `_runner FILE [--card] MODULE:FUNCTION...`.

Importing vLLM is slow, so several steps share one import, and each then runs in a fork.
"""

import contextlib
import gc
import importlib
import os
import signal
import sys
import traceback
from importlib.metadata import entry_points
from pathlib import Path

from ._card import acquire
from ._patches import active_patches
from ._results import is_broken_import, record, write

SECONDS_PER_STEP = 600
# Most steps need these, and would otherwise each import them again.
SHARED_IMPORTS = ("vllm.config", "vllm.model_executor.layers.linear", "vllm.v1.executor")
ENGINE_IMPORTS = ("vllm.entrypoints.llm", "vllm_gaudi.v1.worker.hpu_worker")


def load_vllm() -> dict[str, object]:
    """Load the platform and the plugins, as an engine does, and say what came of it."""
    import vllm.plugins
    from vllm.platforms import current_platform

    platform = f"{type(current_platform).__module__}.{type(current_platform).__name__}"
    if current_platform.device_type != "hpu":
        _register_intels_platform()
        raise RuntimeError(f"vLLM chose the platform {platform}, which is not an HPU's")
    vllm.plugins.load_general_plugins()
    for name in SHARED_IMPORTS:
        with contextlib.suppress(ImportError):  # the steps that need it will fail
            importlib.import_module(name)
    return {"platform": platform, "patches": active_patches()}


def _register_intels_platform() -> None:
    """vLLM swallows what this raises, and that is the likeliest cause of a wrong platform."""
    for plugin in entry_points(group="vllm.platform_plugins"):
        if plugin.module.startswith("vllm_gaudi"):
            plugin.load()()


def load(on_card: bool) -> dict[str, object]:
    try:
        outcome = {"result": "passed", **load_vllm()}
    except Exception as error:
        outcome = {
            "result": "failed",
            "detail": f"{type(error).__name__}: {error}",
            "trace": traceback.format_exc(),
            "broken_import": is_broken_import(error),
        }
    # Only now, since the plugin sets Habana's variables. Once held, the card can't be lost.
    if on_card and (why := acquire()):
        return {"result": "cannot-run", "detail": why, "no_card": True}
    return outcome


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


def main(results: Path, arguments: list[str]) -> None:
    steps = [argument for argument in arguments if argument != "--card"]
    outcome = load(on_card="--card" in arguments)
    write(results, "load", **outcome)
    if outcome["result"] != "passed":
        return
    if len(steps) > 1 and "vllm_gaudi" in sys.modules:
        with contextlib.suppress(Exception):  # the steps that need them will fail
            for name in ENGINE_IMPORTS:
                importlib.import_module(name)
    gc.freeze()  # or each fork's first collection would copy all of vLLM's memory
    for step in steps:
        (run_in_fork if len(steps) > 1 else run_step)(results, step)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
