"""Falcon-H1, whose Mamba layers have multipliers, is right."""

from ....verify.twins.probing import expect_right


def probe() -> None:
    expect_right(
        "FalconH1ForCausalLM", "falcon_h1", {"ssm_multipliers": [0.5, 1.5, 1.0, 0.75, 1.25]}
    )
