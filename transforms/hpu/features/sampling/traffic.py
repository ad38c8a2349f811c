"""Traffic with each sampling parameter, grammars, logprobs and custom processors."""

from random import Random

from ...verify.serving import drawing
from ...verify.serving import traits as t
from ...verify.serving.drawing import LONG, SHORT
from ...verify.serving.feature import Feature, each
from ...verify.serving.traffic import Request, Wave

SEEDS = [[t.exact_seed], [t.seed], [t.top_k, t.logit_bias, t.exact_seed]]
_PROCESSORS = [[t.echo], [t.rota], [t.echo, t.rota, t.temperature]]


def modes(mode: str, engine: str) -> Feature:
    kinds = [
        [t.allowed_token_ids, t.presence_penalty, t.logprobs],
        [t.temperature, t.top_k, t.logprobs, t.prompt_logprobs],
        [t.logit_bias, t.min_p, t.top_p, t.logprobs],
    ]
    return Feature(mode, engine, kinds)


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


FEATURES = [
    Feature("temperature", "async", each(*[t.temperature] * 4), count=48, lengths=[SHORT]),
    Feature("top_k", "async", each(t.top_k)),
    Feature("top_p", "async", [[t.top_p], [t.top_k, t.top_p]]),
    Feature("min_p", "async", each(t.min_p)),
    *(Feature(it.__name__, "async", [[it], [t.allowed_token_ids, it]]) for it in t.PENALTIES),
    Feature("bad_words", "async", each(t.bad_words)),
    Feature("bad_words of several tokens", "async", each(t.bad_phrases)),
    Feature("seed", "async", SEEDS),
    Feature("logit_bias", "async", each(t.logit_bias)),
    Feature("allowed_token_ids", "async", each(t.allowed_token_ids)),
    Feature("min_tokens", "async", each(t.min_tokens)),
    Feature("stops", "async", each(t.stop_token_ids, t.stop_string, t.eos)),
    Feature("n", "async", each(t.several), count=5),
    Feature("grammars", "async", [[t.regex], [t.choice], [t.temperature, t.regex]]),
    Feature("logprobs", "async", [[t.logprobs], [t.temperature, t.logprobs]]),
    Feature("logprobs=-1", "async", each(t.all_logprobs, t.logprobs), count=5),
    Feature("logprob_token_ids", "async", each(t.logprob_token_ids, t.logprobs)),
    Feature("prompt_logprobs", "async", each(t.prompt_logprobs), "chunked", 6, [LONG, SHORT]),
    Feature(
        "prompt_logprobs of one token", "async", each(t.prompt_logprobs), None, 3, [range(1, 2)]
    ),
    Feature("prompt_logprobs=-1", "async", each(t.all_prompt_logprobs), count=4),
    Feature("thinking_token_budget", "async", each(t.thinking_token_budget)),
    Feature("sync: penalties", "sync", each(*t.PENALTIES)),
    Feature("sync: reordered batch", "sync", event="chunked", script=_overtaking),
    Feature("sync: chunks beside a grammar", "sync", each(t.regex), "chunked", 9, [SHORT, LONG]),
    Feature("sync: logits processors", "sync", _PROCESSORS),
    modes("raw_logits", "sync"),
    Feature("logits processors", "uncached", _PROCESSORS),
    modes("processed_logits", "uncached"),
]
