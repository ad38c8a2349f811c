"""Time the worker in an engine whose model does nothing. It runs in vLLM's environment, simulated.

Each line of its input is a case, and `benchmarks.step` writes them.
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any

import torch
from forge_hpu.simulator import counting, operators
from transformers import LlamaConfig
from vllm import EngineArgs, LLMEngine, SamplingParams

MARK = "result: "
BLOCK, WIDTH, MOST_ROWS, LONGEST = 128, 16, 256, 22 * 1024
STEPS = 32


class Clock:
    def __init__(self) -> None:
        self.seconds, self._depth = 0.0, 0

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*args: Any, **kwargs: Any) -> Any:
            self._depth += 1
            start = time.perf_counter()
            result = function(*args, **kwargs)
            self._depth -= 1
            self.seconds += 0 if self._depth else time.perf_counter() - start
            return result

        return timed


class Server:
    """vLLM's real scheduler and the plugin's real worker, with their default settings."""

    def __init__(self, folder: str) -> None:
        sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 1}
        LlamaConfig(
            architectures=["LlamaForCausalLM"],
            vocab_size=64,
            num_hidden_layers=1,
            max_position_embeddings=LONGEST,
            **sizes,
        ).save_pretrained(folder)
        arguments = EngineArgs(
            folder,
            load_format="dummy",
            dtype="bfloat16",
            skip_tokenizer_init=True,
            disable_log_stats=True,
            max_num_seqs=MOST_ROWS,
            num_gpu_blocks_override=MOST_ROWS * LONGEST // BLOCK,
        )
        self.engine = LLMEngine.from_engine_args(arguments)
        self.scheduler = self.engine.engine_core.engine_core.scheduler
        self.worker, self.simulator = Clock(), Clock()
        self.engine.collective_rpc(self._instrument)
        self.running: list[str] = []
        self._numbers = count()

    def fill(self, rows: int, context: int) -> None:
        self.engine.abort_request(self.running)
        self.running, self.context = [], context
        for _ in range(rows):
            self._arrive()
        for _ in range(8):
            self.engine.step()
        assert len(self.scheduler.running) == rows

    def times(self, arriving: bool) -> list[float]:
        """Of a step: the worker's seconds without the simulator's, and with them."""
        samples = []
        for _ in range(STEPS):
            if arriving:
                self.engine.abort_request([self.running.pop(0)])
                self._arrive()
            self.worker.seconds = self.simulator.seconds = 0
            self.engine.step()
            samples.append((self.worker.seconds - self.simulator.seconds, self.worker.seconds))
        with counting.counted() as work:
            self.engine.step()
        return [*map(statistics.median, zip(*samples, strict=True)), len(work.operators)]

    def _arrive(self) -> None:
        """Its prompt counts as computed but for a token, as if another server had sent its keys."""
        self.running.append(name := str(next(self._numbers)))
        prompt = {"prompt_token_ids": [1] * self.context, "cache_salt": name}
        self.engine.add_request(name, prompt, SamplingParams(max_tokens=2000, ignore_eos=True))
        next(reversed(self.scheduler.requests.values())).num_computed_tokens = self.context - 1

    def _instrument(self, wrapper: Any) -> None:
        worker = wrapper.worker
        zeros = torch.zeros(LONGEST, WIDTH, dtype=torch.bfloat16, device="hpu")
        worker.model_runner.model.forward = lambda **_: zeros
        worker.execute_model = self.worker.around(worker.execute_model)
        worker.sample_tokens = self.worker.around(self._with_reading(worker.sample_tokens))
        kernel_of = operators._kernel
        operators._kernel = cache(lambda it: self.simulator.around(kernel_of(it)))

    def _with_reading(self, sample_tokens: Callable[..., Any]) -> Callable[..., Any]:
        """The answer is put together when vLLM reads it, which counts too."""

        def sample(*args: Any) -> Any:
            answer = sample_tokens(*args)
            answer.get_output = self.worker.around(answer.get_output)
            return answer

        return sample


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        server, filled = Server(folder), None
    for line in sys.stdin:
        *size, arriving = json.loads(line)
        if size != filled:
            server.fill(*(filled := size))
        print(MARK + json.dumps(server.times(arriving)), flush=True)


if __name__ == "__main__":
    main()
