"""Results go to a file, a line of JSON each, since vLLM logs to both output streams."""

import json
import traceback
from collections.abc import Callable
from pathlib import Path

from . import CannotRun, NotNeeded


def write(results: Path, name: str, **fields: object) -> None:
    with results.open("a", encoding="utf-8") as file:
        print(json.dumps({"name": name, **fields}), file=file)


def record(results: Path, name: str, step: Callable[[], str | None]) -> bool:
    """Run a step, write its result, and tell whether it passed."""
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
    return isinstance(error, CannotRun | ImportError)


def _describe(error: Exception) -> str:
    message = " ".join(str(error).strip().split("\n\n")[0].split())
    if message and isinstance(error, AssertionError | CannotRun):
        return message
    return f"{type(error).__name__}: {message}"
