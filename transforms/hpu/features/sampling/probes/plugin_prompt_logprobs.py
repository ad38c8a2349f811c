"""A prompt's logprobs are whole though it waits between two chunks, and come only once."""

import torch

from ....verify.probes import expect
from ....verify.probes._scripted import VOCAB_SIZE, logits_after, scripted


def probe() -> None:
    with scripted(asynchronous=False) as script:
        script.add("scored", range(200), prompt_logprobs=-1)
        script.add("other", [10])
        script.step({"scored": 128})
        script.decode("other")
        ids, values, *_ = script.step({"scored": 72}).prompt_logprobs_dict["scored"]
        best = logits_after(torch.tensor([0])).log_softmax(1).max()
        expect(ids.shape == (199, 1 + VOCAB_SIZE), "prompt_logprobs=-1 does not give all tokens")
        expect(torch.allclose(values[:, 0], best), "a prompt that has waited has wrong logprobs")

        script.decode("other")
        script.requests["scored"].computed = 0
        again = script.step({"scored": 201}, resumed=["scored"]).prompt_logprobs_dict
        expect(not again, "a preempted request gets its prompt's logprobs again")
