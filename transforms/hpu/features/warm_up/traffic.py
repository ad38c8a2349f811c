"""Traffic for a compiled engine, after a full warm-up."""

from ...verify.serving import traits as t
from ...verify.serving.engine import PROCESSORS, Engine
from ...verify.serving.feature import Feature, each

_FULL_WARMUP = {"VLLM_SKIP_WARMUP": "false", "VLLM_FULL_WARMUP": "true"}
# The fewest that cover all traffic, so that the stock plugin too gets by with its guards skipped.
_FEW_BUCKETS = {
    "VLLM_BUCKETING_STRATEGY": "lin",
    **{f"VLLM_PROMPT_QUERY_BUCKET_{end}": "64" for end in ("MIN", "STEP")},
    **{f"VLLM_PROMPT_CTX_BUCKET_{end}": "3" for end in ("STEP", "MAX")},
    "VLLM_DECODE_BS_BUCKET_MIN": "4",
    **{f"VLLM_DECODE_BLOCK_BUCKET_{end}": "12" for end in ("MIN", "STEP", "MAX")},
}

ENGINES = {
    "compiled": Engine(
        {"enforce_eager": False, "max_num_seqs": 4, "logits_processors": PROCESSORS},
        _FULL_WARMUP | _FEW_BUCKETS,
    ),
    # The plugin's own buckets, which lack some shapes of this traffic.
    "compiled-defaults": Engine({"enforce_eager": False, "max_num_seqs": 2}, _FULL_WARMUP),
}
# Few rows, since each death costs another warm-up.
FEATURES = [
    Feature("compiled: logit_bias", "compiled", each(t.logit_bias)),
    Feature("compiled: sampling", "compiled", [[t.top_k], [t.top_p], [t.min_p], [t.exact_seed]]),
    Feature(
        "compiled: other parameters",
        "compiled",
        [t.PENALTIES, [t.min_tokens], [t.bad_phrases], [t.regex], [t.echo, t.rota]],
        count=14,
    ),
    Feature("compiled: logprobs", "compiled", each(t.logprobs, t.prompt_logprobs)),
]
