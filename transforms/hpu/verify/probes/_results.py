"""Results go to a file, a line of JSON each, since vLLM logs to both output streams."""

import json
import traceback
from collections.abc import Callable
from pathlib import Path

from . import CannotRun, NotNeeded

CHECKED_PACKAGES = {"vllm", "vllm_gaudi"}


def write(results: Path, name: str, **fields: object) -> None:
    with results.open("a", encoding="utf-8") as file:
        print(json.dumps({"name": name, **fields}), file=file)


def record(results: Path, name: str, step: Callable[[], str | None]) -> bool:
    """Run a step, write its result, and tell whether it passed."""
    write(results, name)  # it has started
    try:
        detail = step()
    except NotNeeded as evidence:
        write(results, name, result="not-needed", detail=str(evidence))
    except Exception as error:
        result = "cannot-run" if _says_nothing_of_the_fault(error) else "failed"
        write(results, name, result=result, detail=_describe(error), trace=traceback.format_exc())
    else:
        write(results, name, result="passed", detail=detail or "")
        return True
    return False


def _says_nothing_of_the_fault(error: Exception) -> bool:
    if isinstance(error, ImportError):
        return not is_broken_import(error)
    return isinstance(error, CannotRun)


def is_broken_import(error: Exception) -> bool:
    """Whether an import failed inside vLLM or the plugin, or asked for something of theirs."""
    if not isinstance(error, ImportError):
        return False
    frames = traceback.walk_tb(error.__traceback__)
    modules = [error.name, *(frame.f_globals.get("__name__") for frame, _ in frames)]
    return any(str(module).partition(".")[0] in CHECKED_PACKAGES for module in modules)


def _describe(error: Exception) -> str:
    message = " ".join(str(error).strip().split("\n\n")[0].split())
    if message and isinstance(error, AssertionError | CannotRun):
        return message
    return f"{type(error).__name__}: {message}"
