"""Latent attention is right in a prompt's later chunk, with contiguous paged attention."""

import os

from ....verify.twins.probing import expect_right


def probe() -> None:
    os.environ["VLLM_CONTIGUOUS_PA"] = "true"  # each engine reads it anew
    expect_right(
        "DeepseekV2ForCausalLM",
        "deepseek_v2",
        {"num_experts_per_tok": 2, "n_group": 1, "topk_group": 1},
    )
