"""For each case, change one installed file and run one step of a probe: `put_back.py CASES`.

The cases share one import of vLLM, and each runs in a fork. A module that is loaded already gets
the new code of its functions in place.
"""

import gc
import json
import os
import sys
from pathlib import Path
from types import CodeType, FunctionType

from forge_hpu.verify.probes import _runner


def functions_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            if not constant.co_name.startswith("<"):
                yield constant
            yield from functions_in(constant)


def swap_code(functions, path, old_text, new_text):
    old, new = (functions_in(compile(text, str(path), "exec")) for text in (old_text, new_text))
    swaps = {(a.co_name, a.co_firstlineno): b for a, b in zip(old, new, strict=True)}
    for function in functions:
        code = function.__code__
        if code.co_filename == str(path):
            function.__code__ = swaps.get((code.co_name, code.co_firstlineno), code)


def run(functions, results, file, text, step):
    path = Path(file)
    original = path.read_text()
    path.write_text(text)
    if child := os.fork():
        os.waitpid(child, 0)
        path.write_text(original)
        return json.loads(results.read_text().splitlines()[-1])
    try:
        sys.dont_write_bytecode = True  # the next case may write as many bytes in the same second
        swap_code(functions, path, original, text)
        _runner.run_step(results, step)
    finally:
        os._exit(0)


if __name__ == "__main__":
    cases = Path(sys.argv[1])
    _runner.load_vllm()
    loaded = [thing for thing in gc.get_objects() if type(thing) is FunctionType]
    gc.freeze()
    outcomes = {
        name: run(loaded, cases.with_name(f"results-{number}"), *case)
        for number, (name, case) in enumerate(json.loads(cases.read_text()).items())
    }
    print("RESULT", json.dumps(outcomes))
