"""For each given module, spawn a process that imports it first, and then uses the fixes."""

import importlib
import json
import multiprocessing
import sys


def use_after_importing(first):
    importlib.import_module(first)
    # Bound before any plugin has loaded, so that no patch can reach these names.
    import torch
    from vllm.distributed.parallel_state import cleanup_dist_env_and_memory
    from vllm.platforms import current_platform
    from vllm.v1.sample.ops.logprobs import batched_count_greater_than

    counts = [batched_count_greater_than(torch.ones(n, 4), torch.ones(n, 1)) for n in (2, 3)]
    cleanup_dist_env_and_memory()
    return type(current_platform).__name__, torch.cat(counts).tolist()


if __name__ == "__main__":
    results = {}
    for first in sys.argv[1:]:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            results[first] = pool.apply(use_after_importing, [first])
    print("RESULT", json.dumps(results))
