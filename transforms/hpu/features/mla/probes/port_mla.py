"""DeepSeek's latent attention is right."""

from ....verify.probes._support import only_if_ported
from ....verify.twins.probing import expect_right


def probe() -> None:
    only_if_ported()
    expect_right(
        "DeepseekV2ForCausalLM",
        "deepseek_v2",
        {"num_experts_per_tok": 2, "n_group": 1, "topk_group": 1},
    )
