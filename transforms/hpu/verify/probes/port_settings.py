"""An engine reads its settings at start, and its attention layers read theirs at each step."""

from . import expect
from ._support import only_if_ported
from ._tiny import first_scores, tiny_engine

VARIABLES = {"VLLM_ENABLE_V1_MULTIPROCESSING": "0", "VLLM_SKIP_WARMUP": "true"}


def probe() -> None:
    only_if_ported()
    [score] = first_scores(tiny_engine("mistral"), [5, 6, 7])
    expect(score < 0, f"the best token has the logprob {score}")
