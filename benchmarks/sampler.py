"""Time the whole sampling call of the forged runner, host work included, beside vLLM's own.

    python -m benchmarks.sampler                 # on a Gaudi card, a GPU or the CPU
    python -m benchmarks.sampler --compiled      # as a server without --enforce-eager samples

"sort" is forge with `--skip plugin-fast-sampler`. Triton runs only on a GPU.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
import torch

from forge import ForgeError
from transforms.hpu.features.sampling.runtime import fast_draws

from . import upstream
from .contenders import Forged, Params, Request, TritonBias, Upstream, WithTriton
from .upstream_bias import KERNEL_FILE, load_launcher

VOCAB_SIZE = 151_936
STEPS = 16  # in a row, each on logits of its own, since a sampler may overwrite them
REPLACED = "bias, one request replaced"
CHAT = Params(temperature=0.7, top_k=20, top_p=0.95)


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

    rows, penalized = range(num_rows), replace(CHAT, repetition_penalty=1.1)
    bias = [biased(row) for row in rows]
    return {
        "top_k=20, top_p=0.95": [Request(CHAT) for _ in rows],
        "the same, with a penalty": [Request(penalized, ids(1024), ids(256)) for _ in rows],
        "top_p=0.95": [Request(replace(CHAT, top_k=0)) for _ in rows],
        "bias": bias,
        REPLACED: bias,
    }


def measure(
    steps: dict[str, Callable[[torch.Tensor], Any]], logits: torch.Tensor, rounds: int
) -> dict[str, tuple[float, float]]:
    """The median microseconds a step, and the peak megabytes. The contenders take turns."""
    module = torch.get_device_module(logits.device)
    counts_memory = hasattr(module, "max_memory_allocated")
    times: dict[str, list[float]] = {name: [] for name in steps}
    peaks = dict.fromkeys(steps, float("nan"))
    for _ in range(rounds + 1):
        for name, step in steps.items():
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


def replacing(contender: Any) -> Callable[[torch.Tensor], Any]:
    def step(logits: torch.Tensor) -> Any:
        contender.renew(0)  # the row that has all three lists
        return contender(logits)

    return step


def compare(case: str, requests: list[Request], logits: torch.Tensor, given: Any) -> None:
    shared = requests, VOCAB_SIZE, logits.device
    backend = given.compiled and ("hpu_backend" if logits.device.type == "hpu" else "inductor")
    steps: dict[str, Any] = {
        "forge": Forged(*shared, fast_draws.METHODS, backend or None),
        "sort": Forged(*shared, (), backend or None),
        "fall-back": Upstream(*shared),
    }
    is_greedy = not requests[0].sampling_params.temperature
    if logits.is_cuda:
        steps["Triton"] = (
            TritonBias(requests, given.launch, logits.device) if is_greedy else WithTriton(*shared)
        )
    tokens = {tuple(it(logits.clone()).sampled_token_ids[:, 0].tolist()) for it in steps.values()}
    if is_greedy and len(tokens) > 1:
        sys.exit(f"{case}: the contenders give different tokens")
    if case == REPLACED:
        steps = {name: replacing(contender) for name, contender in steps.items()}
    results = measure(steps, logits, given.rounds)
    ours = results["forge"][0]
    cells = [f"{us:8.0f} {us / ours:5.2f}x {megabytes:5.0f}" for us, megabytes in results.values()]
    print(f"{case:<27}{len(logits):>4} |{' |'.join(cells)}", flush=True)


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
    parser.add_argument("--dtype", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--rows", type=int, nargs="+", default=[8, 64, 256])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--compiled", action="store_true", help="compile forge's draws")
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
    names = ["forge", "sort", "fall-back", *["Triton"] * (device.type == "cuda")]
    print(f"{'rows':>31} |{' |'.join(f'{name:>21}' for name in names)}")
    with upstream.importable(sources):
        if device.type == "cuda":
            _enable_triton()
            given.launch = load_launcher(sources[KERNEL_FILE].decode())
        for num_rows in given.rows:
            logits = torch.randn(num_rows, VOCAB_SIZE, generator=torch.Generator().manual_seed(0))
            logits = (3 * logits).to(device, getattr(torch, given.dtype))
            for case, requests in cases(num_rows).items():
                compare(case, requests, logits, given)


if __name__ == "__main__":
    main()
