"""The rows of `forge verify --serving`. Each is one wave, in which plain requests take part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from random import Random

from . import drawing
from . import traits as t
from .drawing import BEFORE_A_BOUNDARY, BLOCKS_OF_ONE_REQUEST, LONG, SHORT
from .traffic import Event, Request, Wave
from .traits import Trait

_MIXED = (SHORT, SHORT, LONG, SHORT, BEFORE_A_BOUNDARY)
_PENALTIES = (t.presence_penalty, t.frequency_penalty, t.repetition_penalty)


@dataclass(frozen=True)
class Feature:
    name: str
    engine: str
    kinds: Sequence[Sequence[Trait]] = ()
    """The traits of each kind of request. The kinds take turns, with a plain one among them."""
    event: Event | None = None
    """What the traffic is arranged for. If it does not happen, nothing has been shown."""
    count: int = 9
    lengths: Sequence[range] = _MIXED
    script: Callable[[Random], Wave] | None = None
    """For an order of events that chance seldom brings about."""
    refusable_as: str | None = None
    """The feature may be refused, with a message that has this name."""

    def wave(self) -> Wave:
        random = Random(self.name)
        if self.script:
            return self.script(random)
        kinds, lengths = cycle([*self.kinds, *self.kinds[:1], ()]), cycle(self.lengths)
        wave, step = Wave([], manages_adapters=self.name == "add_lora"), 0
        wave.weighs_cache = self.name == "size of the KV cache"
        for _ in range(self.count):
            length = random.choice(next(lengths))
            tokens = drawing.prompt(random, length)
            if self.event == "cache hit" and wave.requests:
                tokens = drawing.sharing(random, wave.requests[0].prompt, length)
            request = drawing.request(random, tokens, random.randint(6, 20), next(kinds))
            request.arrives, step = step, step + random.randint(0, 3)
            wave.requests.append(request)
        if self.event == "preempted":
            wave.free_blocks = BLOCKS_OF_ONE_REQUEST + 1
        if self.event == "sat out":
            wave.budgets = drawing.squeezes(random, range(4, step + 8, 3), 4)
        return wave


def _overtaking(random: Random) -> Wave:
    """A greedy prompt takes the row of a request that ends, ahead of one that decodes sooner."""
    requests = []
    for start, lead in [(0, 1), (15, 1), (30, 0), (45, 2)]:
        ending, hot = {"max_tokens": 2, "ignore_eos": True}, {"max_tokens": 8, "temperature": 1.6}
        requests += [
            Request(drawing.prompt(random, 10), {"temperature": 0, **ending}, arrives=start),
            Request(drawing.prompt(random, 150), hot, arrives=start + 2 - lead),
            Request(drawing.prompt(random, 200), {"temperature": 0, "max_tokens": 8}),
        ]
        requests[-1].arrives = start + 2
    return Wave(requests)


def _each(*traits: Trait) -> list[list[Trait]]:
    return [[trait] for trait in traits]


def _modes(mode: str, engine: str) -> Feature:
    kinds = [
        [t.allowed_token_ids, t.presence_penalty, t.logprobs],
        [t.temperature, t.top_k, t.logprobs, t.prompt_logprobs],
        [t.logit_bias, t.min_p, t.top_p, t.logprobs],
    ]
    return Feature(mode, engine, kinds)


_EDGE, _CROWDED = [BEFORE_A_BOUNDARY], [BEFORE_A_BOUNDARY, BEFORE_A_BOUNDARY, LONG]
_SEEDS = [[t.exact_seed], [t.seed], [t.top_k, t.logit_bias, t.exact_seed]]
_PROCESSORS = [[t.echo], [t.rota], [t.echo, t.rota, t.temperature]]

# Those of one engine stand together, so that it starts once.
FEATURES = [
    Feature("greedy", "async", lengths=[SHORT]),
    Feature("size of the KV cache", "async", count=1),
    Feature("temperature", "async", _each(*[t.temperature] * 4), count=48, lengths=[SHORT]),
    Feature("top_k", "async", _each(t.top_k)),
    Feature("top_p", "async", [[t.top_p], [t.top_k, t.top_p]]),
    Feature("min_p", "async", _each(t.min_p)),
    *(Feature(it.__name__, "async", [[it], [t.allowed_token_ids, it]]) for it in _PENALTIES),
    Feature("bad_words", "async", _each(t.bad_words)),
    Feature("bad_words of several tokens", "async", _each(t.bad_phrases)),
    Feature("seed", "async", _SEEDS),
    Feature("logit_bias", "async", _each(t.logit_bias)),
    Feature("allowed_token_ids", "async", _each(t.allowed_token_ids)),
    Feature("min_tokens", "async", _each(t.min_tokens)),
    Feature("stops", "async", _each(t.stop_token_ids, t.stop_string, t.eos)),
    Feature("n", "async", _each(t.several), count=5),
    Feature("grammars", "async", [[t.regex], [t.choice], [t.temperature, t.regex]]),
    Feature("logprobs", "async", [[t.logprobs], [t.temperature, t.logprobs]]),
    Feature("logprobs=-1", "async", _each(t.all_logprobs, t.logprobs), count=5),
    Feature("logprob_token_ids", "async", _each(t.logprob_token_ids, t.logprobs)),
    Feature("prompt_logprobs", "async", _each(t.prompt_logprobs), "chunked", 6, [LONG, SHORT]),
    Feature(
        "prompt_logprobs of one token", "async", _each(t.prompt_logprobs), None, 3, [range(1, 2)]
    ),
    Feature("prompt_logprobs=-1", "async", _each(t.all_prompt_logprobs), count=4),
    Feature("thinking_token_budget", "async", _each(t.thinking_token_budget)),
    Feature("chunked prefill", "async", _each(t.logprobs), "chunked", lengths=[LONG, SHORT]),
    Feature("prefix caching", "async", _each(t.logprobs), "cache hit", lengths=[LONG]),
    Feature("preemption", "async", _each(t.logprobs), "preempted", lengths=_CROWDED),
    Feature(
        "preemption with sampling state",
        "async",
        [[t.exact_seed], _PENALTIES, [t.regex]],
        "preempted",
        lengths=_CROWDED,
    ),
    Feature(
        "preemption with prompt_logprobs",
        "async",
        _each(t.prompt_logprobs),
        "preempted",
        lengths=_CROWDED,
    ),
    Feature("sitting out a step", "async", _each(t.logprobs), "sat out", lengths=[SHORT]),
    Feature("sync: penalties", "sync", _each(*_PENALTIES)),
    Feature("sync: reordered batch", "sync", event="chunked", script=_overtaking),
    Feature("sync: chunks beside a grammar", "sync", _each(t.regex), "chunked", 9, [SHORT, LONG]),
    Feature("sync: logits processors", "sync", _PROCESSORS),
    _modes("raw_logits", "sync"),
    Feature("no prefix caching", "uncached", (), "preempted", 12, _CROWDED),
    Feature("logits processors", "uncached", _PROCESSORS),
    _modes("processed_logits", "uncached"),
    Feature("drafts: greedy", "ngram", (), "drafts", 12, [SHORT]),
    Feature("drafts: across blocks", "ngram", (), "drafts across blocks", lengths=_EDGE),
    Feature("drafts: sampling", "ngram", _each(t.temperature, t.top_k, t.top_p), "drafts", 18),
    Feature("drafts: seed", "ngram", _SEEDS[:2], "drafts"),
    Feature("drafts: penalties", "ngram", _each(*_PENALTIES), "drafts"),
    Feature("drafts: bans", "ngram", _each(t.bad_phrases, t.allowed_token_ids), "drafts"),
    Feature("drafts: stops", "ngram", _each(t.min_tokens, t.stop_string, t.eos), "drafts"),
    Feature("drafts: grammars", "ngram", _each(t.regex, t.choice), "drafts"),
    Feature("drafts: logprobs", "ngram", _each(t.logprobs), "drafts", lengths=[SHORT]),
    Feature(
        "drafts: other logprobs",
        "ngram",
        _each(t.all_logprobs, t.logprob_token_ids, t.prompt_logprobs),
        "drafts",
    ),
    Feature("drafts: thinking_token_budget", "ngram", _each(t.thinking_token_budget), "drafts"),
    Feature("drafts: preemption", "ngram", (), "preempted", lengths=_CROWDED),
    Feature("LoRA", "lora", _each(t.adapter, t.adapter), "cache hit", 12, [LONG, SHORT]),
    Feature("add_lora", "lora", _each(t.adapter)),
    _modes("processed_logprobs", "lora"),
    Feature("LoRA with a padded vocabulary", "lora-everywhere", _each(t.adapter), count=6),
    Feature("embeddings", "embedder"),
    Feature("embeddings of shared prefixes", "embedder", lengths=[LONG], event="cache hit"),
    Feature("prompt_embeds", "prompt-embeds", _each(t.prompt_embeds), refusable_as="prompt_embeds"),
    # Few rows, since each death costs another warm-up.
    Feature("compiled: logit_bias", "compiled", _each(t.logit_bias)),
    Feature("compiled: sampling", "compiled", [[t.top_k], [t.top_p], [t.min_p], [t.exact_seed]]),
    Feature(
        "compiled: other parameters",
        "compiled",
        [_PENALTIES, [t.min_tokens], [t.bad_phrases], [t.regex], [t.echo, t.rota]],
        count=14,
    ),
    Feature("compiled: logprobs", "compiled", _each(t.logprobs, t.prompt_logprobs)),
]
