"""Generate a batch whose requests join and finish midway, and write what each one got.

    python -m tests.support.mixed_batch MODEL FILE engine OPTIONS_AS_JSON
    python -m tests.support.mixed_batch MODEL FILE client BASE_URL

It runs in an environment that has vLLM and Intel's plugin. Each request runs twice: `plain` without
its settings, then `mixed` with them.
"""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

STOP = 1234
# The plugin runs in bfloat16, so each prompt has one clear next token: close ones would tie.
COUNTING = "1, 2, 3, 4,"
REPEATING = "one two three four " * 3 + "one two"  # an n-gram drafter has something to propose


class Request(NamedTuple):
    joins_at: int  # the step
    length: int
    settings: dict
    prompt: str = COUNTING


def _stopping(min_tokens):
    """The stop token wins as soon as it may."""
    return {"min_tokens": min_tokens, "stop_token_ids": [STOP], "logit_bias": {STOP: 100}}


MIXED = {
    "plain": Request(0, 14, {}),
    "allowed, short": Request(0, 2, {"allowed_token_ids": [100, 101]}),
    "biased": Request(0, 8, {"logit_bias": {1000: 100}}),
    "min_tokens": Request(0, 9, _stopping(3)),
    "min_p": Request(0, 7, {"min_p": 1.0, "temperature": 2.0}),
    "allowed": Request(0, 12, {"allowed_token_ids": [200, 201, 202]}),
    "biased, late": Request(3, 5, {"logit_bias": {2000: 100}}),
    "plain, late": Request(4, 6, {}, "Once upon a time"),
    "min_tokens, chunked": Request(5, 9, _stopping(2), "so " * 150),
    "plain, last": Request(7, 4, {}, REPEATING),
}
# While a grammar is in use, the runner samples decodes and prefills in one call.
WITH_GRAMMAR = {
    "grammar": Request(0, 8, {"regex": "[0-9]{30}"}),
    "biased": Request(0, 8, {"logit_bias": {1000: 100}}),
    "plain, late": Request(2, 4, {}, "Once upon a time"),
    "biased, late": Request(3, 3, {"logit_bias": {2000: 100}}),
}
# vLLM refuses logit_bias and min_p with draft tokens.
WITH_DRAFTS = {
    "plain": Request(0, 10, {}, REPEATING),
    "allowed": Request(0, 10, {"allowed_token_ids": [200]}, REPEATING),
    "min_tokens": Request(0, 10, {"min_tokens": 3, "stop_at": 2}, REPEATING),
    "min_tokens reached": Request(0, 10, {"min_tokens": 3, "stop_at": 3}, REPEATING),
}


def through_engine(model, options):
    from vllm import LLM

    from tests.support.operators import Recorder

    engine = LLM(model, **options).llm_engine
    runner = engine.model_executor.driver_worker.worker.model_runner
    if runner.speculative_config:
        return _twice(engine, WITH_DRAFTS) | {"drafts": _count_drafts(engine, runner)}
    result = _twice(engine, MIXED) | {
        "grammar": _twice(engine, WITH_GRAMMAR),
        "async": bool(runner.use_async_scheduling),
        "compiled": getattr(runner, "sampler_backend", None) is not None,
    }
    if not result["compiled"]:
        name = "_sample" if hasattr(runner, "_sample") else "_run_sampling"  # forged, or stock
        recorder, sample = Recorder(), getattr(runner, name)

        def recorded(*arguments):
            with recorder:
                return sample(*arguments)

        setattr(runner, name, recorded)
        _generate(engine, {name: request._replace(length=2) for name, request in MIXED.items()})
        result["plain operators"] = recorder.calls
    return result


def _count_drafts(engine, runner):
    execute, counts = runner.execute_model, []

    def counted(work):
        counts.extend(map(len, work.scheduled_spec_decode_tokens.values()))
        return execute(work)

    runner.execute_model = counted
    _generate(engine, WITH_DRAFTS)
    return sum(counts)


def _twice(engine, requests):
    plain = _generate(engine, requests)
    return {"plain": plain, "mixed": _generate(engine, requests, plain)}


def _generate(engine, requests, plain=None):
    tokens, step = {}, 0
    while len(tokens) < len(requests):
        for name, request in requests.items():
            if request.joins_at == step:
                params = _params(request, plain and plain[name])
                engine.add_request(name, request.prompt, params)
        if engine.has_unfinished_requests():
            for output in engine.step():
                if output.finished:
                    tokens[output.request_id] = list(output.outputs[0].token_ids)
        step += 1
    return tokens


def _params(request, plain_tokens):
    from vllm.sampling_params import SamplingParams, StructuredOutputsParams

    settings = dict(request.settings) if plain_tokens else {}
    if "regex" in settings:
        settings["structured_outputs"] = StructuredOutputsParams(regex=settings.pop("regex"))
    if "stop_at" in settings:
        settings["stop_token_ids"] = [plain_tokens[settings.pop("stop_at")]]
    return SamplingParams(**{"temperature": 0, "max_tokens": request.length, **settings})


def through_client(model, base_url):
    from openai import OpenAI

    client = OpenAI(base_url=base_url, api_key="unused", max_retries=0)

    def generate(with_settings):
        # The first request streams, and its tokens are the clock at which the others join.
        steps = [threading.Event() for _ in range(MIXED["plain"].length + 1)]
        steps[0].set()

        def complete(name):
            request, tokens = MIXED[name], []
            assert steps[request.joins_at].wait(600)
            settings = dict(request.settings) if with_settings else {}
            for chunk in client.completions.create(
                model=model,
                prompt=request.prompt,
                max_tokens=request.length,
                temperature=settings.pop("temperature", 0),
                logit_bias=settings.pop("logit_bias", None),
                stream=True,
                extra_body={"return_token_ids": True, **settings},
            ):
                tokens += chunk.choices[0].token_ids
                for step in steps[: len(tokens) + 1] if name == "plain" else ():
                    step.set()
            return tokens

        with ThreadPoolExecutor(len(MIXED)) as pool:
            return dict(zip(MIXED, pool.map(complete, MIXED), strict=True))

    return {"plain": generate(False), "mixed": generate(True)}


if __name__ == "__main__":
    model, file, mode, argument = sys.argv[1:]
    if mode == "client":
        result = through_client(model, argument)
    else:
        result = through_engine(model, json.loads(argument))
    Path(file).write_text(json.dumps(result))
