"""Draw requests and waves from a seeded generator."""

from collections.abc import Iterable, Sequence
from random import Random

from . import traits
from .engine import BLOCK, MAX_LENGTH, Engine
from .traffic import Request, Wave
from .traits import Trait
from .vocabulary import COMMON, successor

SHORT = range(1, 40)
BEFORE_A_BOUNDARY = range(BLOCK - 8, BLOCK + 1)
LONG = range(BLOCK + 1, MAX_LENGTH - 40)
_EDGES = [1, 2, *(n * BLOCK + d for n in (1, 2) for d in (-3, -1, 0, 1)), MAX_LENGTH - 5]
BLOCKS_OF_ONE_REQUEST = MAX_LENGTH // BLOCK

# In the order in which they are given: a later one may build on an earlier one, or undo it.
_CHANCES: dict[Trait, float] = {
    traits.temperature: 0.3,
    traits.top_k: 0.15,
    traits.top_p: 0.15,
    traits.min_p: 0.1,
    traits.several: 0.05,
    traits.presence_penalty: 0.15,
    traits.frequency_penalty: 0.15,
    traits.repetition_penalty: 0.15,
    traits.logit_bias: 0.15,
    traits.allowed_token_ids: 0.12,
    traits.eos: 0.05,
    traits.stop_string: 0.05,
    traits.seed: 0.06,
    traits.exact_seed: 0.08,
    traits.bad_words: 0.08,
    traits.stop_token_ids: 0.08,
    traits.min_tokens: 0.1,
    traits.bad_phrases: 0.1,
    traits.logprobs: 0.4,
    traits.all_logprobs: 0.03,
    traits.logprob_token_ids: 0.06,
    traits.prompt_logprobs: 0.12,
    traits.all_prompt_logprobs: 0.01,
    traits.thinking_token_budget: 0.08,
    traits.echo: 0.12,
    traits.rota: 0.12,
    traits.regex: 0.08,
    traits.choice: 0.03,
    traits.adapter: 0.7,
}


def prompt(random: Random, length: int) -> list[int]:
    tokens = [random.choice(COMMON)]
    while len(tokens) < length:
        tokens.append(successor(tokens[-1]) if random.random() < 0.7 else random.choice(COMMON))
    return tokens


def request(random: Random, tokens: list[int], max_tokens: int, given: Iterable[Trait]) -> Request:
    drawn = Request(tokens, {"temperature": 0, "max_tokens": max_tokens})
    for trait in given:
        trait(random, drawn)
    return drawn


def sharing(random: Random, earlier: Sequence[int], length: int) -> list[int]:
    """A prompt that begins with an earlier one's whole blocks."""
    shared = max(BLOCK, len(earlier) // BLOCK * BLOCK)
    return [*earlier[:shared], *prompt(random, length)][:length]


def squeezes(random: Random, steps: Sequence[int], count: int) -> dict[int, int]:
    """Token budgets that are too low for all running requests, each for two steps."""
    starts = random.sample(steps, count)
    return {start + later: random.choice([1, 2, 3]) for start in starts for later in (0, 1)}


def wave(random: Random, engine: Engine, size: int) -> Wave:
    # Some waves have few traits, or a sampler's short cuts for simple batches would never run.
    possible = [trait for trait in _CHANCES if _suits(trait, engine)]
    few = random.sample(possible, min(len(possible), random.randint(0, 3)))
    sparse = random.random() < 0.35
    chances = {t: (0.6 if t in few else 0) if sparse else _CHANCES[t] for t in possible}

    requests: list[Request] = []
    step, pace = 0, random.choice([1, 3, 6])
    for _ in range(size):
        lengths = random.choices([SHORT, BEFORE_A_BOUNDARY, LONG, _EDGES], [4, 3, 2, 1])[0]
        tokens = prompt(random, random.choice(lengths))
        if requests and random.random() < 0.25:
            earlier = max(random.choices(requests, k=2), key=lambda it: len(it.prompt)).prompt
            tokens = sharing(random, earlier, random.choice([len(earlier), *LONG[::50]]))
        given = [trait for trait, chance in chances.items() if random.random() < chance]
        drawn = request(random, tokens, random.choice([1, 2, *range(4, 24)]), given)
        drawn.arrives = step = step + random.randint(0, pace)
        if random.random() < 0.08:
            drawn.aborted_after = random.randint(0, 10)
        requests.append(drawn)

    # An engine that takes whole prompts only would never get past a low budget.
    count = 0 if engine.embeds else random.choice([0, 0, 2, 5])
    pressure = BLOCKS_OF_ONE_REQUEST + random.randint(0, 4)
    return Wave(
        requests,
        budgets=squeezes(random, range(2, step + 20), count),
        free_blocks=random.choice([None, pressure]),
        manages_adapters=traits.adapter in possible and random.random() < 0.3,
    )


def _suits(trait: Trait, engine: Engine) -> bool:
    if trait in (traits.echo, traits.rota):
        return "logits_processors" in engine.settings
    if trait is traits.adapter:
        return "enable_lora" in engine.settings
    if trait in (traits.min_p, traits.logit_bias) and engine.drafts:  # vLLM refuses these
        return False
    return not engine.embeds
