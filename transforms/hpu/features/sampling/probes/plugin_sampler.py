"""The plugin's runner samples each request as it asks, in a batch that is padded and reordered."""

from types import SimpleNamespace
from typing import Any

import torch

from ....verify.probes import expect
from ....verify.probes._scripted import VOCAB_SIZE, scripted

_PAIR: dict[str, Any] = {"allowed_token_ids": [11, 12], "logit_bias": {11: 1}}
# What each asks for after the prompt [10], and the three tokens that it must get.
_WANTED: dict[str, tuple[dict[str, Any], list[int]]] = {
    "plain": ({}, [11, 12, 13]),
    "logit_bias": ({"logit_bias": {1000: 100}}, [1000] * 3),
    "min_tokens": ({"min_tokens": 2, "stop_token_ids": [11, 14]}, [12, 13, 14]),
    "min_p": ({"temperature": 1, "min_p": 0.99}, [11, 12, 13]),
    "allowed_token_ids": ({"allowed_token_ids": [7]}, [7] * 3),
    "presence_penalty": (_PAIR | {"presence_penalty": 2}, [11, 12, 11]),
}


def probe_requests() -> None:
    with scripted(asynchronous=True, logprobs_mode="processed_logprobs") as script:
        for name, (settings, _) in _WANTED.items():
            script.add(name, [10], **settings)
        script.decode(*_WANTED, steps=3)
        wrong = [name for name in _WANTED if script.requests[name].output != _WANTED[name][1]]
        expect(not wrong, f"the sampler gave the wrong tokens for: {', '.join(wrong)}")

        script.add("scored", [10], allowed_token_ids=[7], logprobs=1)
        result = script.step({"scored": 1})
        expect(result.logprobs and result.logprobs[1][0][0] == 0, "logprobs_mode is ignored")


def probe_grammar() -> None:
    only_five = torch.zeros(1, VOCAB_SIZE // 32, dtype=torch.int32, device="cpu").numpy()
    only_five[0, 0] = 1 << 5
    grammar = SimpleNamespace(structured_output_request_ids=["bound"], grammar_bitmask=only_five)
    with scripted(asynchronous=False) as script:
        script.add("bound", [10])
        script.add("long", range(200))
        script.step({"bound": 1}, grammar=grammar)
        script.step({"bound": 1, "long": 128}, grammar=grammar)
    expect(script.requests["bound"].output == [5, 5], "a grammar is not applied to its request")
    expect(not script.requests["long"].output, "a prompt gets a token before it is finished")


def probe_drafts() -> None:
    with scripted(asynchronous=False, drafts=True) as script:
        script.add("random", [10], temperature=1, top_k=1, logprobs=0)
        script.decode("random")
        result = script.step({"random": 4}, drafts={"random": [12, 13, 99]})
    expect(script.requests["random"].output == [11, 12, 13, 14], "drafts are verified wrongly")
    scored = result.logprobs.slice_request(0, 3)[0][:, 0].tolist() if result.logprobs else []
    expect(scored == [12, 13, 14], "accepted draft tokens have no logprobs")
