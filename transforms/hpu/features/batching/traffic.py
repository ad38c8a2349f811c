"""Traffic in which prompts are chunked, cached or merged, and requests wait or are preempted."""

from ...verify.serving import traits as t
from ...verify.serving.drawing import LONG, SHORT
from ...verify.serving.engine import Engine
from ...verify.serving.feature import CROWDED, Feature, each

ENGINES = {
    "batched-prefill": Engine({"max_num_batched_tokens": 512}, {"VLLM_PROMPT_BS_BUCKET_MAX": "4"}),
    "merged-prefill": Engine({"max_num_batched_tokens": 512}, {"VLLM_MERGED_PREFILL": "true"}),
}
FEATURES = [
    Feature("chunked prefill", "async", each(t.logprobs), "chunked", lengths=[LONG, SHORT]),
    Feature("prefix caching", "async", each(t.logprobs), "cache hit", lengths=[LONG]),
    Feature("preemption", "async", each(t.logprobs), "preempted", lengths=CROWDED),
    Feature(
        "preemption with sampling state",
        "async",
        [[t.exact_seed], t.PENALTIES, [t.regex]],
        "preempted",
        lengths=CROWDED,
    ),
    Feature(
        "preemption with prompt_logprobs",
        "async",
        each(t.prompt_logprobs),
        "preempted",
        lengths=CROWDED,
    ),
    Feature("sitting out a step", "async", each(t.logprobs), "sat out", lengths=[SHORT]),
    Feature("no prefix caching", "uncached", (), "preempted", 12, CROWDED),
]
