"""Time the PyTorch bias kernel: on a GPU beside upstream's Triton one, on the CPU beside a loop.

    python -m benchmarks.logit_bias 0.26.0      # or a vLLM wheel, or a folder that holds vllm/

Every contender is first checked to be bit-equal to its baseline. A GPU is no Gaudi: the ratios
show what the kernel wastes, not how fast it is there. Before 0.25.0 upstream's kernel has a
data race on a GPU, and fails that check.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import numpy as np
import torch

from forge import ForgeError
from transforms.hpu.runtime.sampling.logit_bias import apply_state, plans

from .upstream import sources_of
from .upstream_bias import KERNEL_FILE, TABLE_NAMES, load_launcher

VOCAB_SIZE = 151_936
BATCH_SIZES = 8, 256
# Calls rotate over several logits, so that the rows written last time have left the GPU's cache.
NUM_BUFFERS = 8
REPEATS = 31

Step = Callable[[torch.Tensor], None]
Timer = Callable[[Step, list[torch.Tensor]], float]


class Attributes(SimpleNamespace):
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__


class MixedBatch:
    """A quarter of the rows allow 200 ids, half bias 100, and a third mask 4 stop ids."""

    def __init__(self, num_rows: int, device: str) -> None:
        random = np.random.default_rng(0)

        def counts(every: int, count: int) -> torch.Tensor:
            used = random.permutation(num_rows) % every == 0
            return torch.tensor(used * count, dtype=torch.int32)

        def ids(width: int) -> torch.Tensor:
            rows = [random.choice(VOCAB_SIZE, width, replace=False) for _ in range(num_rows)]
            return torch.tensor(np.stack(rows), dtype=torch.int32)

        num_allowed, num_biased, num_stops = counts(4, 200), counts(2, 100), counts(3, 4)
        bias = torch.tensor(random.uniform(-100, 100, (num_rows, 1024)), dtype=torch.float32)
        min_lens = torch.full((num_rows,), 100, dtype=torch.int32)
        tables = num_allowed, ids(1024), num_biased, ids(1024), bias, min_lens, num_stops, ids(128)
        self.tables = [table.to(device) for table in tables]
        self.host_slots = random.permutation(num_rows).astype(np.int32)
        self.slots = torch.tensor(self.host_slots, device=device)
        self.pos = torch.full((num_rows,), 50, device=device)
        self.state = Attributes()
        for name, host, gpu in zip(TABLE_NAMES, tables, self.tables, strict=True):
            setattr(self.state, name, Attributes(np=host.numpy(), gpu=gpu))

    def launch(self, launcher: Callable[..., None], logits: torch.Tensor) -> None:
        launcher(logits, self.slots, self.pos, *self.tables)

    def same_batch(self, logits: torch.Tensor) -> None:
        apply_state(self.state, logits, self.slots, self.host_slots, self.pos, lookahead=1)

    def changed_batch(self, logits: torch.Tensor) -> None:
        plans.pop(self.state, None)
        self.same_batch(logits)

    def row_loop(self, logits: torch.Tensor) -> None:
        num_allowed, allowed, num_biased, biased, bias, min_lens, num_stops, stops = self.tables
        for row, slot, pos in zip(logits, self.slots.tolist(), self.pos.tolist(), strict=True):
            if count := int(num_allowed[slot]):
                kept = row[allowed[slot, :count]]
                row.fill_(-torch.inf)
                row[allowed[slot, :count]] = kept
            if count := int(num_biased[slot]):
                ids = biased[slot, :count]
                row[ids] = (row[ids] + bias[slot, :count]).to(row.dtype)
            if (count := int(num_stops[slot])) and pos + 1 < min_lens[slot]:
                row[stops[slot, :count]] = -torch.inf


def median_call(sweep: Callable[[], None], wait: Callable[[], None], calls: int) -> float:
    """Microseconds a call, on the host's clock, with the device idle before and after."""
    times = []
    for _ in range(REPEATS):
        wait()
        start = time.perf_counter()
        sweep()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times) / calls * 1e6


def sweep(step: Step, buffers: list[torch.Tensor]) -> None:
    for logits in buffers:
        step(logits)


def time_cpu(step: Step, buffers: list[torch.Tensor]) -> float:
    return median_call(partial(sweep, step, buffers), lambda: None, len(buffers))


def time_eager(step: Step, buffers: list[torch.Tensor]) -> float:
    calls = buffers * 8
    return median_call(partial(sweep, step, calls), torch.cuda.synchronize, len(calls))


def time_replay(step: Step, buffers: list[torch.Tensor]) -> float:
    calls = buffers * 32  # enough to make the graph's own launch negligible
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        sweep(step, calls)
    return median_call(graph.replay, torch.cuda.synchronize, len(calls))


def check_bits(steps: dict[str, Step], logits: torch.Tensor) -> None:
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        results = [logits.to(dtype, copy=True) for _ in steps]
        for (name, step), result in zip(steps.items(), results, strict=True):
            step(result)
            if not result.view(torch.int16).equal(results[0].view(torch.int16)):
                raise SystemExit(f"{name} differs from its baseline in {dtype} on {logits.device}")


def compare(title: str, timer: Timer, steps: dict[str, Step], logits: torch.Tensor) -> None:
    """Print each step's time, and its ratio to the first."""
    check_bits(steps, logits)
    buffers = [logits.clone() for _ in range(NUM_BUFFERS)]
    times = [timer(step, buffers) for step in steps.values()]
    for name, micros in zip(steps, times, strict=True):
        print(f"{title:<18}{len(logits):>5}  {name:<22}{micros:>10.1f}{micros / times[0]:>8.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", help="a vLLM version, a wheel, or a folder that holds vllm/")
    try:
        source = sources_of(parser.parse_args().source)[KERNEL_FILE].decode()
    except ForgeError as error:
        parser.error(str(error))
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else None
    print(f"torch {torch.__version__}, {torch.get_num_threads()} CPU threads, GPU: {gpu or 'none'}")
    print(f"{'':<18}{'rows':>5}  {'':<22}{'us':>10}{'ratio':>9}")
    for num_rows in BATCH_SIZES:
        logits = torch.randn(num_rows, VOCAB_SIZE)
        if gpu:
            batch = MixedBatch(num_rows, "cuda")
            triton = partial(batch.launch, load_launcher(source))
            steps: dict[str, Step] = {"Triton": triton, "forge": batch.same_batch}
            compare("GPU, graph replay", time_replay, steps, logits.cuda())
            steps["forge, batch changed"] = batch.changed_batch
            compare("GPU, eager", time_eager, steps, logits.cuda())
        batch = MixedBatch(num_rows, "cpu")
        steps = {
            "row loop": batch.row_loop,
            "forge": batch.same_batch,
            "forge, batch changed": batch.changed_batch,
        }
        compare("CPU", time_cpu, steps, logits)
    print("All results are bit-equal to their baseline, in fp32, bf16 and fp16.")


if __name__ == "__main__":
    main()
