"""Try what Gaudi cannot do, in a thread of a spawned process, and print what each attempt gave."""

import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor


def attempts():
    import habana_frameworks.torch as htorch
    import torch

    def compiled(**settings):
        torch.compiler.reset()
        double = torch.compile(lambda x: x * 2, backend="hpu_backend", **settings)
        return double(torch.ones(3, device="hpu")).tolist()

    def race():
        with htorch.hpu.stream(torch.hpu.Stream()):
            tensor = torch.ones(2, device="hpu")
        return tensor.tolist()

    return {
        "allocator": torch.accelerator.empty_cache,
        "host allocator": lambda: torch._C._host_emptyCache(),
        "cuda": torch.cuda.is_available,
        "triton": lambda: __import__("triton").__name__,
        "pinned": lambda: torch.ones(1, pin_memory=True).is_pinned(),
        "static": lambda: compiled(dynamic=False),
        "symbolic": lambda: compiled(dynamic=True),
        "forced static": lambda: compiled(dynamic=True, options={"force_static_compile": True}),
        "race": race,
    }


def outcome(attempt):
    try:
        return attempt()
    except Exception as error:
        cause = getattr(error, "inner_exception", error)
        return f"{type(cause).__name__}: {cause}"


def outcomes():
    with ThreadPoolExecutor(1) as thread:
        return {name: thread.submit(outcome, call).result() for name, call in attempts().items()}


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print("RESULT", json.dumps(pool.apply(outcomes)))
