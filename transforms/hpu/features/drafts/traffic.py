"""Traffic with draft tokens from n-grams."""

from ...verify.serving import traits as t
from ...verify.serving.drawing import BEFORE_A_BOUNDARY, SHORT
from ...verify.serving.engine import Engine
from ...verify.serving.feature import CROWDED, Feature, each
from ..sampling.traffic import SEEDS

_NGRAM = {
    "method": "ngram",
    "num_speculative_tokens": 3,
    "prompt_lookup_min": 1,
    "prompt_lookup_max": 3,
}

ENGINES = {
    "ngram": Engine({"speculative_config": _NGRAM}),
    "ngram-uncached": Engine(
        {
            "speculative_config": _NGRAM,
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
]
