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

    def lowered():
        """Only AOT autograd refuses to write to inputs that share memory under two dtypes."""

        def write(numbers, bits):
            numbers.add_(1)
            bits.add_(1)

        memory = torch.ones(2, device="hpu", requires_grad=True).clone()
        torch.compile(write, backend="hpu_backend")(memory, memory.view(torch.int32))

    def padded_write():
        def write(cache, slots):
            cache.unflatten(0, (4, 1)).index_copy_(0, slots, torch.ones(2, 1, device="hpu"))

        cache = torch.zeros(4, device="hpu")
        torch.compile(write, backend="hpu_backend", fullgraph=True)(
            cache, torch.tensor([1, -1], device="hpu")
        )
        return cache.tolist()

    def race_between_graphs():
        with htorch.hpu.stream(torch.hpu.Stream()):
            tensor = torch.ones(2, device="hpu")
        return torch.compile(lambda x: x.unique(), backend="hpu_backend")(tensor).tolist()

    def experts():
        def layer(x, chosen, w):
            arguments = {"permuted_weights": True, "activation": "relu", "chunk_size": 64}
            return torch.ops.hpu.mixture_of_experts(
                x, chosen, x, w12=[w], w3=[w[:1]], experts_min=0, experts_max=0, **arguments
            )

        inputs = torch.full((2, 1), 2.0), torch.tensor([[0], [1]]), torch.ones(2, 1)
        inputs = [it.to("hpu") for it in inputs]
        return torch.compile(layer, backend="hpu_backend", fullgraph=True)(*inputs).tolist()

    return {
        "lowered": lowered,
        "padded write": padded_write,
        "race between graphs": race_between_graphs,
        "experts": experts,
        "generator": lambda: torch.Generator(device="hpu").manual_seed(7).initial_seed(),
        "event": lambda: torch.hpu.Stream().record_event(torch.Event()).query(),
        "allocator": torch.accelerator.empty_cache,
        "host allocator": lambda: torch._C._host_emptyCache(),
        "device": lambda: torch.ones(1, device="hpu").device.type,
        "numpy": lambda: torch.ones(1, device="hpu").numpy(),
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
