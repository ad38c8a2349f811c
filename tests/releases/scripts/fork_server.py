"""Import vLLM and Intel's plugin once, and run each job in a fork. See tests/support/forks.py.

Jobs come as lines of JSON. The answers are lines too: first the variables that the imports read,
and then the exit status of each job.
"""

import atexit
import gc
import importlib
import json
import multiprocessing
import os
import runpy
import sys
from unittest import mock


def load():
    """Gives the variables that it read. To set one of them in a fork would be too late."""
    kind, read = type(os.environ), set()
    get = kind.__getitem__
    with mock.patch.object(kind, "__getitem__", lambda it, name: read.add(name) or get(it, name)):
        importlib.import_module("vllm.entrypoints.llm")
        importlib.import_module("vllm.plugins").load_general_plugins()
        importlib.import_module("vllm_gaudi.v1.worker.hpu_worker")
    # vLLM would start another interpreter to inspect a model that the fork imports anyway.
    sys.modules["vllm.model_executor.models.registry"]._run_in_subprocess = lambda call: call()
    gc.freeze()  # or each fork's collections would copy all of vLLM's memory
    return sorted(map(os.fsdecode, read))


def run(arguments, variables, cwd, stdout, stderr):
    """As `python ARGUMENTS` would."""
    for number, path in enumerate([os.devnull, stdout, stderr]):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND), number)
    os.environ.update(variables)
    os.chdir(cwd)
    try:
        if arguments[0] == "-m":
            sys.argv, sys.path[0] = arguments[1:], cwd
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.argv, sys.path[0] = arguments, os.path.dirname(arguments[0])
            runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        atexit._run_exitfuncs()  # they end an engine's processes


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # vLLM logs to both streams
    print(json.dumps(load()), file=answers)
    for line in sys.stdin:
        job = multiprocessing.get_context("fork").Process(target=run, kwargs=json.loads(line))
        job.start()
        job.join()
        print(job.exitcode, file=answers)
