"""For a probe: one request to an engine on a tiny model, checked against transformers."""

import tempfile
from pathlib import Path
from random import Random

import torch

from ..probes import expect
from ..probes._tiny import engine_on
from .drawing import prompt
from .models import Model
from .scores import TOLERANCE


class Oracle:
    def __init__(self, kind: str) -> None:
        """The probe's `VARIABLES` must keep the engine in this process."""
        with tempfile.TemporaryDirectory() as folder:
            self.model, self.engine = Model(kind, Path(folder)), engine_on(folder)

    def expect_right_answer(self) -> None:
        """The best tokens and their logprobs, in a prefill and in some steps of decoding."""
        from vllm import SamplingParams

        given = prompt(Random(0), 20)
        params = SamplingParams(temperature=0, max_tokens=4, logprobs=5, ignore_eos=True)
        [answer] = self.engine.generate({"prompt_token_ids": given}, params, use_tqdm=False)
        [output] = answer.outputs
        logits = self.model.logits([*given, *output.token_ids], None)[len(given) - 1 : -1]
        wanted = torch.from_numpy(logits).log_softmax(1).tolist()
        # A logprob is the difference of a logit and their total, and both may be off.
        room = 2 * TOLERANCE
        for chosen, entries, right in zip(output.token_ids, output.logprobs, wanted, strict=True):
            expect(right[chosen] > max(right) - room, f"transformers would not choose {chosen}")
            for token, entry in entries.items():
                said = f"a logprob is {entry.logprob:.2f} where transformers has {right[token]:.2f}"
                expect(abs(entry.logprob - right[token]) < room, said)
