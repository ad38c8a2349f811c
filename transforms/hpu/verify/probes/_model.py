"""Generate with a real model through `vllm.LLM`: `_model FILE MODEL [OPTIONS_AS_JSON]`."""

import inspect
import json
import math
import multiprocessing
import sys
from pathlib import Path
from typing import Any

from . import expect
from ._results import record

PROMPT = "The capital of France is"
LENGTH = 8
MIN_TOKENS = 3
SECONDS_TO_STOP = 120


class Trial:
    def __init__(self, model: str, options: dict[str, object]) -> None:
        self.options = {"model": model, "max_model_len": 256, "enforce_eager": True, **options}

    def greedy(self) -> str:
        from vllm import LLM
        from vllm.platforms import current_platform

        if type(current_platform).__name__ == "SimulatedHpuPlatform":
            self.options.setdefault("dtype", "float32")  # many CPUs only emulate bfloat16
        self.llm = LLM(**self.options)
        output = self._generate()
        self.tokens = list(output.token_ids)
        expect(self.tokens, "no token was generated")
        # Two tokens that the model would not choose by itself.
        self.unlikely = [token for token in range(100, 120) if token not in self.tokens][:2]
        return f"{PROMPT!r} -> {output.text!r}, tokens {self.tokens}"

    def logprobs(self) -> str:
        output = self._generate(logprobs=2)
        chosen = [top[token] for token, top in zip(output.token_ids, output.logprobs, strict=True)]
        for entry, top in zip(chosen, output.logprobs, strict=True):
            best = max(other.logprob for other in top.values())
            expect(-math.inf < entry.logprob == best <= 0, f"the greedy token has {entry}")
            # A rank counts ties, which are common in bfloat16.
            tied = all(other.logprob == best for other in top.values())
            expect(entry.rank == 1 or tied, f"the greedy token has rank {entry.rank}")
        return f"the first token has {chosen[0].logprob:.4f}"

    def logit_bias(self) -> str:
        token = self.unlikely[0]
        tokens = list(self._generate(logit_bias={token: 100}).token_ids)
        expect(set(tokens) == {token}, f"logit_bias={{{token}: 100}} gave {tokens}")
        return f"a bias of 100 forces token {token}"

    def allowed_token_ids(self) -> str:
        tokens = list(self._generate(allowed_token_ids=self.unlikely).token_ids)
        expect(set(tokens) <= set(self.unlikely), f"allowing {self.unlikely} gave {tokens}")
        return f"only {self.unlikely} appear"

    def min_tokens(self) -> str:
        stop = self.tokens[0]
        output = self._generate(
            min_tokens=MIN_TOKENS, stop_token_ids=[stop], logit_bias={stop: 100}
        )
        tokens = list(output.token_ids)
        expect(stop in tokens, f"a stop token with a bias of 100 never came: {tokens}")
        steps = tokens.index(stop)
        expect(
            steps >= MIN_TOKENS, f"min_tokens={MIN_TOKENS} gave {tokens}, with stop token {stop}"
        )
        return f"min_tokens={MIN_TOKENS} holds the stop token back for {steps} steps"

    def shutdown(self) -> str:
        from vllm.distributed import cleanup_dist_env_and_memory

        engines = multiprocessing.active_children()
        stop = self.llm.llm_engine.engine_core.shutdown
        # By default vLLM kills an engine after five seconds, which a busy host can exceed.
        patience = {"timeout": SECONDS_TO_STOP} if inspect.signature(stop).parameters else {}
        stop(**patience)
        for engine in engines:
            engine.join(SECONDS_TO_STOP)
            expect(engine.exitcode == 0, f"{engine.name} ended with status {engine.exitcode}")
        cleanup_dist_env_and_memory()
        return ", ".join(f"{type(e).__name__} {e.name} ended with status 0" for e in engines)

    def _generate(self, **settings: object) -> Any:
        from vllm import SamplingParams

        params = SamplingParams(temperature=0, max_tokens=LENGTH, **settings)
        return self.llm.generate(PROMPT, params, use_tqdm=False)[0].outputs[0]


STEPS = ("greedy", "logprobs", "logit_bias", "allowed_token_ids", "min_tokens", "shutdown")


def main(results: str, model: str, options: str = "{}") -> None:
    trial = Trial(model, json.loads(options))
    first, *others = STEPS
    if record(Path(results), first, getattr(trial, first)):
        for step in others:
            record(Path(results), step, getattr(trial, step))


if __name__ == "__main__":
    main(*sys.argv[1:])
