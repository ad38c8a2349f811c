"""A trait gives a request one feature, with values drawn so that ignoring it would show."""

from collections.abc import Callable
from random import Random

from .engine import ADAPTERS, MAX_LENGTH
from .traffic import Request
from .vocabulary import COMMON, EOS, FLAT, SIZE, THINK_START, successor, text

Trait = Callable[[Random, Request], None]


def temperature(random: Random, request: Request) -> None:
    request.params["temperature"] = random.choice([0.6, 1.0, 1.6])


def top_k(random: Random, request: Request) -> None:
    _sampled(random, request, top_k=random.choice([1, 2, 3, 5, 20, 70, 300]))


def top_p(random: Random, request: Request) -> None:
    _sampled(random, request, top_p=random.choice([0.05, 0.3, 0.5, 0.8, 0.95]))


def min_p(random: Random, request: Request) -> None:
    _sampled(random, request, min_p=random.choice([0.02, 0.1, 0.5, 1.0]))


def seed(random: Random, request: Request) -> None:
    _sampled(random, request, seed=random.randrange(2**31))


def exact_seed(random: Random, request: Request) -> None:
    """A seed among tokens whose logits have no rounding, so that a replay must be identical."""
    seed(random, request)
    request.params["allowed_token_ids"] = list(FLAT)
    if "logit_bias" in request.params:
        request.params["logit_bias"] = {token: random.uniform(-2, 2) for token in FLAT}


def several(random: Random, request: Request) -> None:
    _sampled(random, request, n=random.choice([2, 3]))


def presence_penalty(random: Random, request: Request) -> None:
    request.params["presence_penalty"] = random.choice([2.0, 2.0, 1.2, -2.0])


def frequency_penalty(random: Random, request: Request) -> None:
    request.params["frequency_penalty"] = random.choice([2.0, 2.0, 0.9, -1.0])


def repetition_penalty(random: Random, request: Request) -> None:
    request.params["repetition_penalty"] = random.choice([2.0, 1.5, 0.7])


PENALTIES = (presence_penalty, frequency_penalty, repetition_penalty)


def allowed_token_ids(random: Random, request: Request) -> None:
    request.params["allowed_token_ids"] = random.sample(COMMON, random.choice([4, 6, 20]))


def logit_bias(random: Random, request: Request) -> None:
    tokens = [*random.sample(COMMON, 8), random.choice([0, SIZE - 1, random.randrange(7, SIZE)])]
    request.params["logit_bias"] = {token: random.choice([-100, -4, 3, 6, 9]) for token in tokens}


def bad_words(random: Random, request: Request) -> None:
    request.params["bad_words"] = [text([token]) for token in _some(random, request)]


def bad_phrases(random: Random, request: Request) -> None:
    """Bad words of several tokens, which the model would often say."""
    firsts = random.sample(COMMON, 40)
    phrases = [_chain(first, random.choice([2, 2, 3])) for first in firsts]
    request.params["bad_words"] = [text(phrase) for phrase in phrases]


def stop_token_ids(random: Random, request: Request) -> None:
    request.params["stop_token_ids"] = _some(random, request)[:6]


def stop_string(random: Random, request: Request) -> None:
    """Among few tokens, or the string would seldom come."""
    first, second = random.sample(COMMON, 2)
    request.params |= {
        "allowed_token_ids": [first, successor(first), second],
        "stop": [text(_chain(first, 2))],
        "include_stop_str_in_output": random.random() < 0.5,
    }


def min_tokens(random: Random, request: Request) -> None:
    """No more than the context has room for, or no answer is right."""
    wanted = random.randint(1, request.params["max_tokens"])
    request.params["min_tokens"] = min(wanted, MAX_LENGTH - len(request.prompt))
    request.params["stop_token_ids"] = _some(random, request)


def eos(random: Random, request: Request) -> None:
    request.params["allowed_token_ids"] = [EOS, *random.sample(COMMON, 4)]
    request.params["ignore_eos"] = random.random() < 0.4


def logprobs(random: Random, request: Request) -> None:
    request.params["logprobs"] = random.choice([0, 1, 3, 8])


def all_logprobs(random: Random, request: Request) -> None:
    request.params["logprobs"] = -1


def logprob_token_ids(random: Random, request: Request) -> None:
    request.params.pop("logprobs", None)
    request.params["logprob_token_ids"] = random.sample([0, *COMMON], random.randint(1, 5))


def prompt_logprobs(random: Random, request: Request) -> None:
    request.params["prompt_logprobs"] = random.choice([0, 1, 4])


def all_prompt_logprobs(random: Random, request: Request) -> None:
    request.params["prompt_logprobs"] = -1
    del request.prompt[random.choice([9, 20, 20, 135]) :]  # each position has a thousand entries


def thinking_token_budget(random: Random, request: Request) -> None:
    start = max(0, len(request.prompt) - len(THINK_START) - random.randint(0, 3))
    request.prompt[start : start + len(THINK_START)] = THINK_START
    request.params["thinking_token_budget"] = random.randint(0, 8)


def echo(random: Random, request: Request) -> None:
    request.params.setdefault("extra_args", {})["echo"] = random.randint(1, 4)


def rota(random: Random, request: Request) -> None:
    request.params.setdefault("extra_args", {})["rota"] = random.sample(COMMON, 3)


def regex(random: Random, request: Request) -> None:
    length = random.randint(2, request.params["max_tokens"] + 4)
    request.pattern = [text(random.sample(COMMON, random.choice([3, 40]))) for _ in range(length)]
    _leave_to_the_grammar(request)


def choice(random: Random, request: Request) -> None:
    stems = [_chain(first, 4) for first in random.sample(COMMON, 2)]
    endings = (random.sample(COMMON, random.randint(0, 4)) for _ in range(4))
    request.choice = sorted({text(random.choice(stems) + ending) for ending in endings})
    request.pattern = None
    _leave_to_the_grammar(request)


def adapter(random: Random, request: Request) -> None:
    request.adapter = random.choice(ADAPTERS)


def _sampled(random: Random, request: Request, **params: float) -> None:
    request.params |= params
    if not request.params["temperature"]:
        request.params["temperature"] = random.choice([1.0, 1.6])


def _some(random: Random, request: Request) -> list[int]:
    """Likely tokens, but so few that bad words and stop tokens together leave one allowed."""
    allowed = [token for token in request.params.get("allowed_token_ids", COMMON) if token != EOS]
    return random.sample(allowed, max(1, len(allowed) // 4))


def _chain(first: int, length: int) -> list[int]:
    return [first, *_chain(successor(first), length - 1)] if length else []


def _leave_to_the_grammar(request: Request) -> None:
    """These could forbid all that the grammar allows, and then no answer is right."""
    clashing = ["allowed_token_ids", "bad_words", "thinking_token_budget"]
    for name in [*clashing, "min_tokens", "stop_token_ids", "ignore_eos"]:
        request.params.pop(name, None)
