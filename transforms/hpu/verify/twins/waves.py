"""The traffic for a twin. It is greedy, since models differ only before the sampler."""

from random import Random
from typing import TYPE_CHECKING

from ..serving.engine import BLOCK
from ..serving.traffic import Request, Wave
from ..serving.vocabulary import MARKS, SIZE

if TYPE_CHECKING:
    from .pictures import Pictures

STEP = 2 * BLOCK
"""The most tokens in a step."""
_GREEDY: dict[str, object] = {"temperature": 0, "logprobs": 10, "ignore_eos": True}
TEXT = range(10, SIZE - MARKS)


def tokens(random: Random, count: int) -> list[int]:
    return random.choices(TEXT, k=count)


def waves(context: int) -> list[Wave]:
    random = Random(0)

    def request(prompt: list[int], arrives: int, count: int = 8, **params: int) -> Request:
        settings = _GREEDY | params | {"max_tokens": count}
        return Request(prompt[: max(context - count, 1)], settings, arrives=arrives)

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


def waves_with_media(pictures: "Pictures", context: int) -> list[Wave]:
    random = Random(1)
    square, wide, tiny, video = (224, 224), (140, 308), (56, 56), (4, 112, 168)

    def request(parts: list[list[int] | tuple[int, ...]], arrives: int, seed: int = 0) -> Request:
        media = pictures.media(parts, seed or random.getrandbits(32))
        params = _GREEDY | {"max_tokens": 12}
        return Request(media.inputs["input_ids"][0].tolist(), params, media=media, arrives=arrives)

    def new(length: int) -> list[int]:
        return tokens(random, length)

    def up_to(length: int, arrives: int) -> Request:
        taken = len(request([tiny], 0).prompt)
        return request([tiny, new(length - taken)], arrives)

    # The end of a step, and of a block, cuts the first image of the long one.
    lead = new(STEP - 8)
    mixed = [
        request([new(5), square, new(3)], 0),
        Request(new(40), _GREEDY | {"max_tokens": 8}),
        request([lead, square, new(9), wide, new(2)], 2, seed=1),
        request([tiny, tiny, new(1)], 5),
        *([request([new(7), video, new(4), tiny, new(2)], 6)] if pictures.has_video else []),
    ]
    # The same image comes from the cache, and another with the same marks must not.
    sharing = [request([lead, square, new(6)], step, seed=1 + step) for step in (0, 1)]
    crowded = [up_to(STEP - 6, 0), up_to(STEP - 5, 1)]
    made = [Wave(mixed), Wave(sharing), Wave(crowded, drought=range(4, 10))]
    return [it for it in made if all(len(one.prompt) + 12 <= context for one in it.requests)]


def repeating(context: int) -> Wave:
    """With two tokens to choose from, many drafts are right. The answers cross a block's end."""
    random, pair = Random(2), [*TEXT[:2]]
    params = _GREEDY | {"max_tokens": 24, "allowed_token_ids": pair}
    lengths = (min(it, context - 24) for it in (STEP - 9, 30))
    return Wave([Request(random.choices(pair, k=it), dict(params)) for it in lengths])
