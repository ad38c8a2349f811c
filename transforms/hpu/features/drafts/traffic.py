"""Traffic with draft tokens from n-grams, and from a head."""

from functools import partial

from ...verify.serving import traits as t
from ...verify.serving.drawing import BEFORE_A_BOUNDARY, LONG, SHORT
from ...verify.serving.engine import HEAD, MAX_LENGTH, Engine
from ...verify.serving.feature import CROWDED, Feature, each
from ..sampling.traffic import SEEDS

NGRAM = {
    "method": "ngram",
    "num_speculative_tokens": 3,
    "prompt_lookup_min": 1,
    "prompt_lookup_max": 3,
}
_AT_THE_END = range(MAX_LENGTH - 6, MAX_LENGTH)
_of_a_head = partial(Feature, needs_newest_tag=True)


def _with_head(method: str, drafts: int) -> Engine:
    settings = {"method": method, "model": HEAD, "num_speculative_tokens": drafts}
    return Engine({"speculative_config": settings}, model=method)


ENGINES = {
    "eagle": _with_head("eagle", 3),
    "eagle3": _with_head("eagle3", 2),
    "ngram": Engine({"speculative_config": NGRAM}),
    "ngram-uncached": Engine(
        {
            "speculative_config": NGRAM,
            "enable_prefix_caching": False,
            "logprobs_mode": "processed_logprobs",
        }
    ),
}
FEATURES = [
    Feature("drafts: greedy", "ngram", (), "drafts", 12, [SHORT]),
    Feature(
        "drafts: across blocks", "ngram", (), "drafts across blocks", lengths=[BEFORE_A_BOUNDARY]
    ),
    Feature("drafts: sampling", "ngram", each(t.temperature, t.top_k, t.top_p), "drafts", 18),
    Feature("drafts: seed", "ngram", SEEDS[:2], "drafts"),
    Feature("drafts: penalties", "ngram", each(*t.PENALTIES), "drafts"),
    Feature("drafts: bans", "ngram", each(t.bad_phrases, t.allowed_token_ids), "drafts"),
    Feature("drafts: stops", "ngram", each(t.min_tokens, t.stop_string, t.eos), "drafts"),
    Feature("drafts: grammars", "ngram", each(t.regex, t.choice), "drafts"),
    Feature("drafts: logprobs", "ngram", each(t.logprobs), "drafts", lengths=[SHORT]),
    Feature(
        "drafts: other logprobs",
        "ngram",
        each(t.all_logprobs, t.logprob_token_ids, t.prompt_logprobs),
        "drafts",
    ),
    Feature("drafts: thinking_token_budget", "ngram", each(t.thinking_token_budget), "drafts"),
    Feature("drafts: preemption", "ngram", (), "preempted", lengths=CROWDED),
    _of_a_head("EAGLE", "eagle", each(t.temperature, t.logprobs), "drafts accepted"),
    _of_a_head("EAGLE: chunks", "eagle", (), "chunked", 4, [range(129, 130), LONG]),
    _of_a_head("EAGLE: end of the context", "eagle", (), "drafts", 4, [_AT_THE_END, SHORT]),
    _of_a_head("EAGLE: preemption", "eagle", (), "preempted", lengths=CROWDED),
    _of_a_head("EAGLE3", "eagle3", each(t.temperature, t.logprobs), "drafts accepted"),
]
