"""Traffic that finds its blocks on the host, while other requests decode."""

from functools import partial
from random import Random

from ...verify.serving import drawing
from ...verify.serving.engine import BLOCK, Engine
from ...verify.serving.feature import CROWDED, Feature
from ...verify.serving.traffic import Request, Wave
from ...verify.serving.vocabulary import COMMON

_SETTINGS = {"cpu_bytes_to_use": 2**22, "offload_prompt_only": False}
_CONNECTOR = {"kv_connector": "OffloadingConnector", "kv_role": "kv_both"}
_FORGETTING = range(30, 31)  # to take all free blocks makes the card forget what they held
_offloaded = partial(Feature, engine="offloading", needs_newest_tag=True)


def _request(prompt: list[int], arrives: int, count: int = 4, **params: object) -> Request:
    params |= {"temperature": 0, "max_tokens": count, "ignore_eos": True, "logprobs": 3}
    # A hit must not wait for the end of the long request that comes first.
    due = arrives + 8 if arrives > _FORGETTING.start else None
    return Request(prompt, params, arrives=arrives, due=due)


def _prompts(random: Random) -> Wave:
    new = partial(drawing.prompt, random)
    first = new(2 * BLOCK + 9)
    again = [_request(first[: n * BLOCK] + new(20), 31 + 4 * n) for n in (1, 2)]
    return Wave([_request(new(5), 0, 60), _request(first, 1), *again], drought=_FORGETTING)


def _answers(random: Random) -> Wave:
    """An answer ends as it fills a block, which the next request in line then gets."""
    new, answer = partial(drawing.prompt, random), [COMMON[0]] * 9
    question = new(BLOCK - 8)
    requests = [
        _request(new(5), 0, 60),
        _request(question, 0, len(answer), allowed_token_ids=answer[:1]),
        _request(new(2 * BLOCK + 9), 1),
        _request(question + answer + new(3), 34),
    ]
    return Wave(requests, free_blocks=4, drought=_FORGETTING)


ENGINES = {
    "offloading": Engine(
        {"kv_transfer_config": _CONNECTOR | {"kv_connector_extra_config": _SETTINGS}}
    )
}
FEATURES = [
    _offloaded("offloading", event="host hit", script=_prompts),
    _offloaded("offloading: answers", event="host hit", script=_answers),
    _offloaded("offloading: preemption", event="preempted", lengths=CROWDED),
]
