"""Send waves to an engine, and collect what the judge says of them."""

import gc
import importlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from .engine import Engine, has_slot_processors, restarts_thinking
from .judge import Judge
from .models import Model
from .server import Server
from .traffic import Answer, Request, Verdict, Wave, Wrong


class Trial:
    def __init__(self, engine: Engine, folder: Path, on_card: bool) -> None:
        self.engine, self.model = engine, Model(engine.model, folder)
        self.server = Server(engine, folder, on_card)

    def new_judge(self) -> Judge:
        return Judge(self.model, self.engine)

    def run(self, wave: Wave, judge: Judge) -> list[Verdict]:
        """Raises `Died` or `Refused`. A refused request has no fault: the caller knows better."""
        wave = replace(wave, requests=[_for_this_release(it, self.engine) for it in wave.requests])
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


def absent_parameters() -> set[str]:
    """Those of the traffic that an older vLLM does not have."""
    from vllm import SamplingParams

    return {"logprob_token_ids", "thinking_token_budget"} - {*SamplingParams.__struct_fields__}


def _for_this_release(request: Request, engine: Engine) -> Request:
    absent = absent_parameters()
    if engine.opts_in_to_lora_on_the_head:
        absent.add("prompt_logprobs")
    params = {name: value for name, value in request.params.items() if name not in absent}
    return replace(
        request,
        params=params,
        has_slot_processors=has_slot_processors(),
        restarts_thinking=restarts_thinking(),
    )


@contextmanager
def trial(engine: Engine, on_card: bool) -> Iterator[Trial]:
    prepare(on_card)
    with tempfile.TemporaryDirectory() as folder:
        started = Trial(engine, Path(folder), on_card)
        try:
            yield started
        finally:
            started.server.stop()


def prepare(on_card: bool) -> None:
    """Call it before any arithmetic. Simulated engines are forks, which share these imports."""
    torch.set_num_threads(1)  # a pool of threads does not survive a fork
    if on_card:
        return
    importlib.import_module(f"{__package__}.host")
    importlib.import_module("vllm.plugins").load_general_plugins()
    importlib.import_module("vllm_gaudi.v1.worker.hpu_worker")
    gc.freeze()  # or each fork's collections would copy all of vLLM's memory
