"""Send waves to an engine, and collect what the judge says of them."""

import importlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from .engines import Engine
from .judge import Judge
from .models import Model
from .server import Server
from .traffic import Answer, Request, Wave, Wrong
from .vocabulary import text


@dataclass(frozen=True)
class Verdict:
    request: Request
    answer: Answer
    fault: str | None

    def describe(self) -> str:
        request, answer = self.request, self.answer
        fields = {name: value for name, value in vars(request).items() if value is not None}
        fields["prompt"] = f"{len(request.prompt)} tokens, ...{text(request.prompt[-20:])}"
        outputs = [completion.tokens for completion in answer.completions.values()]
        return (
            f"request: {fields}\noutput: {outputs}\nevents: {sorted(answer.events)}\n"
            f"scheduled (step:computed+new): {' '.join(answer.steps)}"
        )


class Trial:
    def __init__(self, engine: Engine, folder: Path, on_card: bool) -> None:
        self.engine, self.model = engine, Model(engine.model, folder)
        self.server = Server(engine, folder, on_card)

    def new_judge(self) -> Judge:
        return Judge(self.model, self.engine)

    def run(self, wave: Wave, judge: Judge) -> list[Verdict]:
        """Raises `Died` or `Refused`. A refused request has no fault: the caller knows better."""
        answers = self.server.serve(wave)
        pairs = zip(wave.requests, answers, strict=True)
        return [Verdict(*pair, self._fault(*pair, judge)) for pair in pairs]

    def _fault(self, request: Request, answer: Answer, judge: Judge) -> str | None:
        if answer.refusal is not None:
            return None
        try:
            judge.check(request, answer)
            if "seed" in request.params and not answer.aborted:
                [alone] = self.server.serve(Wave([replace(request, arrives=0, aborted_after=None)]))
                self.new_judge().check(request, alone)  # whose draws must not count twice
                judge.check_replay(request, answer, alone)
        except Wrong as wrong:
            return str(wrong)
        return None


@contextmanager
def trial(engine: Engine, on_card: bool) -> Iterator[Trial]:
    torch.set_num_threads(1)  # a pool of threads does not survive a fork
    if not on_card:
        importlib.import_module(f"{__package__}.host")  # once for all forks
    with tempfile.TemporaryDirectory() as folder:
        started = Trial(engine, Path(folder), on_card)
        try:
            yield started
        finally:
            started.server.stop()
