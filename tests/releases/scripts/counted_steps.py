"""`counted_steps.py ENGINE` prints the copies of steady steps, for several kinds of requests."""

import json
import sys
import tempfile
from pathlib import Path

from forge_hpu.simulator.counting import counted
from forge_hpu.verify.serving.engines import ENGINES
from forge_hpu.verify.serving.host import Host
from forge_hpu.verify.serving.models import Model
from vllm import SamplingParams

MIXED = [
    {"seed": 1, "repetition_penalty": 1.2, "logprob_token_ids": [1]},
    {"seed": 2, "top_k": 5, "logit_bias": {1: 1.0}, "min_tokens": 20},
    {"temperature": 0, "bad_words": ["a"], "logprobs": 2},
]
KINDS = {"default": [{}] * 3, "logprobs": [{"logprobs": 5}, {}, {}], "mixed": MIXED}


def copies(host, requests, adapters):
    names = [str(at) for at in range(len(requests))]
    for name, asked, adapter in zip(names, requests, adapters, strict=True):
        params = SamplingParams(max_tokens=40, ignore_eos=True, **asked)
        host.llm.add_request(name, {"prompt_token_ids": [5, 6, 7]}, params, lora_request=adapter)
    for _ in range(4):
        host.llm.step()
    steps = []
    for _ in range(4):
        with counted() as work:
            host.llm.step()
        steps.append([(it.direction, it.is_blocking, it.caller) for it in work.copies])
    host.llm.abort_request(names)
    return steps


if __name__ == "__main__":
    engine = ENGINES[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder:
        Model(engine.model, Path(folder))
        host = Host(engine, Path(folder))
        del host.scheduler.schedule  # nobody watches
        has_lora = "enable_lora" in engine.settings
        adapters = [host._adapter(at) if at and has_lora else None for at in range(3)]
        found = {kind: copies(host, requests, adapters) for kind, requests in KINDS.items()}
    print(f"result: {json.dumps(found)}")
