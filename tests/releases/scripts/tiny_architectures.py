"""For each tiny model, its worst error or what stopped it: FOLDER CASES.

The cases are JSON: by name, the kind of model, its settings and the engine's.
"""

import importlib
import json
import multiprocessing
import sys
import traceback
from pathlib import Path

import tiny_generation


def outcome(folder, case):
    try:
        return max(tiny_generation.main(folder, *case))
    except Exception as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"


def main(folder, cases):
    # Each engine gets a fork, and they share the imports.
    importlib.import_module("vllm.plugins").load_general_plugins()
    importlib.import_module("vllm_gaudi.v1.worker.hpu_worker")
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        return {name: pool.apply(outcome, (str(folder / name), it)) for name, it in cases.items()}


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]), json.loads(sys.argv[2]))))
