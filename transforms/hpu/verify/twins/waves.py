"""The traffic for a twin. It is greedy, since models differ only before the sampler."""

from random import Random

from ..serving.engine import BLOCK
from ..serving.traffic import Request, Wave
from ..serving.vocabulary import SIZE

STEP = 2 * BLOCK
"""The most tokens in a step."""
_LOGPROBS = 10


def tokens(random: Random, count: int) -> list[int]:
    return random.choices(range(10, SIZE), k=count)


def waves(context: int) -> list[Wave]:
    random = Random(0)

    def request(prompt: list[int], arrives: int, count: int = 8, **params: int) -> Request:
        params |= {"temperature": 0, "max_tokens": count, "logprobs": _LOGPROBS, "ignore_eos": True}
        return Request(prompt[: max(context - count, 1)], params, arrives=arrives)

    def new(length: int) -> list[int]:
        return tokens(random, length)

    # Long prompts meet decodes, which cross the ends of blocks and sit out two steps.
    long = new(2 * STEP + 21)
    mixed = [
        request(new(1), 0),
        request(new(BLOCK - 3), 0),
        request(long, 1),
        request(new(90), 2),
        request(new(17), 4),
    ]
    sharing = [request(long[:STEP] + new(30), 0), request(long[: 2 * STEP] + new(1), 1)]
    # Both need another block while there is none.
    crowded = [request(new(STEP - 6), 0, 12), request(new(STEP - 5), 1, 12)]
    # Last, since the stock plugin dies of it with most models, which would hide their own faults.
    scored = [request(new(90), 0, 1, prompt_logprobs=1)]
    return [
        Wave(mixed, budgets={7: 1, 8: 1}),
        Wave(sharing),
        Wave(crowded, drought=range(4, 10)),
        Wave(scored),
    ]
