"""The error of each answer to a prompt that is streamed in parts: FOLDER."""

import asyncio
import json
import sys

from tiny_models import error, make_model, random_tokens
from vllm import AsyncEngineArgs, SamplingParams
from vllm.engine.protocol import StreamingInput
from vllm.sampling_params import RequestOutputKind
from vllm.v1.engine.async_llm import AsyncLLM

PARTS = [random_tokens(length, length) for length in (20, 9, 130)]
ANSWER = 4


async def main(folder):
    model = make_model(folder, "llama")
    settings = {"max_model_len": 512, "max_num_seqs": 4, "num_gpu_blocks_override": 32}
    # With async scheduling, an empty step would take the request out of the batch between parts.
    settings["async_scheduling"] = False
    engine = AsyncLLM.from_engine_args(AsyncEngineArgs(folder, enforce_eager=True, **settings))
    delta = RequestOutputKind.DELTA
    params = SamplingParams(temperature=0, max_tokens=ANSWER, ignore_eos=True, output_kind=delta)

    async def parts():
        for part in PARTS:
            yield StreamingInput({"prompt_token_ids": list(part)})  # vLLM extends it

    try:
        outputs = [output async for output in engine.generate(parts(), params, "stream")]
    finally:
        engine.shutdown()
    tokens = [token for output in outputs for token in output.outputs[0].token_ids]
    assert len(tokens) == ANSWER * len(PARTS), tokens
    context, errors = [], []
    for number, part in enumerate(PARTS):
        answer = tokens[number * ANSWER :][:ANSWER]
        errors.append(error(model, context + part, answer))
        context += part + answer[:-1]  # vLLM keeps only the tokens that it has computed
    return errors


if __name__ == "__main__":
    print("RESULT", json.dumps(asyncio.run(main(sys.argv[1]))))
