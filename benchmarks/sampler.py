"""Time the whole sampling call of the forged runner, host work included, beside vLLM's own.

    python -m benchmarks.sampler               # on a Gaudi card, a GPU or the CPU
    python -m benchmarks.sampler --compiled    # to learn where compiling helps

"forge" samples as a server does by default, and "eager" as one with `--enforce-eager`. "sort" is
forge with `--skip plugin-fast-sampler`. Triton runs only on a GPU.
"""

import argparse
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from random import Random
from typing import Any

import numpy as np
import torch

from forge import ForgeError
from transforms.hpu.features.sampling.runtime import draws, fast_draws
from transforms.hpu.runtime.sampling.shapes import compiled

from . import upstream
from .contenders import Forged, Params, Request, Upstream, WithTriton
from .upstream_bias import KERNEL_FILE, TritonBias, load_launcher

VOCAB_SIZE = 151_936
STEPS = 16  # in a row, each on logits of its own, since a sampler may overwrite them
ARRIVING = ", arriving"
CHAT = Params(temperature=0.7, top_k=20, top_p=0.95)

Step = Callable[[torch.Tensor], Any]


def cases(num_rows: int) -> dict[str, list[Request]]:
    random = np.random.default_rng(0)

    def ids(count: int) -> list[int]:
        return list(map(int, random.choice(VOCAB_SIZE, count, replace=False)))

    def biased(row: int) -> Request:
        """A quarter of the rows allow 200 ids, half bias 100, and a third mask 4 stop ids."""
        return Request(
            Params(
                allowed_token_ids=None if row % 4 else ids(200),
                logit_bias=None if row % 2 else {id: random.uniform(-9, 9) for id in ids(100)},
                min_tokens=0 if row % 3 else 100,
                all_stop_token_ids=set(ids(4)),
            )
        )

    def alike(**params: Any) -> list[Request]:
        return [Request(Params(temperature=0.7, **params)) for _ in rows]

    rows, penalized = range(num_rows), replace(CHAT, repetition_penalty=1.1)
    changing = {
        "temperature": alike(),
        "greedy": [Request(Params()) for _ in rows],
        "top_k=20, top_p=0.95": [Request(CHAT) for _ in rows],
        "seed": alike(seed=0),
        "bias": [biased(row) for row in rows],
    }
    return {
        **{name + end: it for name, it in changing.items() for end in ("", ARRIVING)},
        "top_k=20, top_p=0.95, penalty": [Request(penalized, ids(1024), ids(256)) for _ in rows],
        **{f"top_p={top_p}": alike(top_p=top_p) for top_p in (0.95, 0.5, 0.2)},
        "top_k=1000": alike(top_k=1000),
        "min_p=0.05": alike(min_p=0.05),
        "logprobs=5": alike(logprobs=5),
    }


def measure(
    steps: dict[str, Step], logits: torch.Tensor, rounds: int
) -> dict[str, tuple[float, float]]:
    """The median microseconds a step, and the peak megabytes. The contenders take turns."""
    module = torch.get_device_module(logits.device)
    counts_memory = hasattr(module, "max_memory_allocated")
    times: dict[str, list[float]] = {name: [] for name in steps}
    peaks = dict.fromkeys(steps, float("nan"))
    chance = Random(0)
    for _ in range(rounds + 1):
        # In a fixed order, the first takes 3% longer than the same code after it.
        for name, step in chance.sample([*steps.items()], len(steps)):
            step(logits.clone())  # or the first would find the host's caches cold
            copies = [logits.clone() for _ in range(STEPS)]
            module.synchronize()
            if counts_memory:
                module.reset_peak_memory_stats()
                before = module.memory_allocated()
            start = time.perf_counter()
            for copy in copies:
                step(copy)
            module.synchronize()
            times[name].append((time.perf_counter() - start) / STEPS * 1e6)
            if counts_memory:
                peaks[name] = (module.max_memory_allocated() - before) / 1e6
    return {name: (statistics.median(times[name][1:]), peaks[name]) for name in steps}


def replacing(contender: Any) -> Step:
    def step(logits: torch.Tensor) -> Any:
        contender.renew(0)  # the row that has all three lists
        return contender(logits)

    return step


def advancing(contender: Forged, step: Step) -> Step:
    """A seed's noise depends on the position, so none that was made ahead may serve twice."""

    def advanced(logits: torch.Tensor) -> Any:
        contender.batch.num_computed_tokens_cpu += 1
        return step(logits)

    return advanced


def compare(case: str, requests: list[Request], logits: torch.Tensor, given: Any) -> None:
    shared = requests, VOCAB_SIZE, logits.device
    backend = "hpu_backend" if logits.device.type == "hpu" else "inductor"
    steps: dict[str, Any] = {
        "forge": Forged(*shared, fast_draws.METHODS, backend),
        "eager": Forged(*shared, fast_draws.METHODS),
        "compiled" if given.compiled else "sort": Forged(*shared, _others(given.compiled, backend)),
        "fall-back": Upstream(*shared),
    }
    is_greedy = not requests[0].sampling_params.temperature
    if logits.is_cuda:
        is_biased = case.startswith("bias")
        steps["Triton"] = (
            TritonBias(requests, given.launch, logits.device) if is_biased else WithTriton(*shared)
        )
    tokens = {tuple(it(logits.clone()).flatten().tolist()) for it in steps.values()}
    if is_greedy and len(tokens) > 1:
        sys.exit(f"{case}: the contenders give different tokens")
    forged = {name: it for name, it in steps.items() if isinstance(it, Forged)}
    if case.endswith(ARRIVING):
        steps = {name: replacing(contender) for name, contender in steps.items()}
    if requests[0].sampling_params.seed is not None:
        steps |= {name: advancing(it, steps[name]) for name, it in forged.items()}
    results = measure(steps, logits, given.rounds)
    ours = results["forge"][0]
    cells = [f"{us:6.0f} {us / ours:5.2f}x {megabytes:4.0f}" for us, megabytes in results.values()]
    print(f"{case:<31}{len(logits):>4} |{' |'.join(cells)}", flush=True)


def _others(all_compiled: bool, backend: str) -> list[draws.Method]:
    """No fast draws; or each draw compiled at any size, but the sort, which Inductor fails on."""
    methods = [*fast_draws.METHODS, *draws.METHODS[:-1]] if all_compiled else []
    return [it._replace(draw=compiled(it.draw, backend)) for it in methods]


def _best_device() -> str:
    if hasattr(torch, "hpu") and torch.hpu.is_available():
        return "hpu"
    return "cuda" if torch.cuda.is_available() else "cpu"


def _enable_triton() -> None:
    vars(import_module("vllm.triton_utils")).update(
        triton=import_module("triton"), tl=import_module("triton.language")
    )
    kernels = import_module("vllm.v1.sample.ops.topk_topp_triton")
    sampler = import_module("vllm.v1.sample.ops.topk_topp_sampler")
    vars(sampler)["apply_top_k_top_p_triton"] = kernels.apply_top_k_top_p_triton


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "source", nargs="?", default="0.26.0", help="a vLLM version, wheel or folder"
    )
    parser.add_argument("--device", default=_best_device())
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="bfloat16")
    parser.add_argument("--rows", type=int, nargs="+", default=[8, 64, 256])
    parser.add_argument("--rounds", type=int, default=45)
    parser.add_argument("--compiled", action="store_true", help="also compile every draw")
    parser.add_argument("--cases", default="", help="only those that match this pattern")
    given = parser.parse_args()
    try:
        sources = upstream.sources_of(given.source)
    except ForgeError as error:
        parser.error(str(error))
    if "vllm/v1/sample/sampler.py" not in sources:
        parser.error(f"{given.source} has no PyTorch sampler to compare with")

    device = torch.device(given.device)
    name = getattr(torch.get_device_module(device), "get_device_name", lambda: "CPU")()
    print(f"{name}, torch {torch.__version__}, {VOCAB_SIZE} {given.dtype} logits a row")
    print("For each: microseconds a step, that as a multiple of forge's, and peak megabytes")
    names = ["forge", "eager", "compiled" if given.compiled else "sort", "fall-back"]
    names += ["Triton"] * (device.type == "cuda")
    print(f"{'rows':>35} |{' |'.join(f'{name:>18}' for name in names)}")
    with upstream.importable(sources):
        if device.type == "cuda":
            _enable_triton()
            given.launch = load_launcher(sources[KERNEL_FILE].decode())
        for num_rows in given.rows:
            logits = torch.randn(num_rows, VOCAB_SIZE, generator=torch.Generator().manual_seed(0))
            logits = (3 * logits).to(device, getattr(torch, given.dtype))
            for case, requests in cases(num_rows).items():
                if re.search(given.cases, case):
                    compare(case, requests, logits, given)


if __name__ == "__main__":
    main()
