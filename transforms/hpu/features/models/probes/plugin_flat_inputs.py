"""A model is right whose rotary layer takes only one row of positions."""

from ....verify.twins.probing import expect_right


def probe() -> None:
    factors = {"short_factor": [1.0] * 48, "long_factor": [1.0 + at for at in range(48)]}
    scaling = {"rope_type": "longrope", **factors}
    expect_right(
        "Phi3ForCausalLM", "phi3", {"rope_scaling": scaling, "max_position_embeddings": 131072}
    )
