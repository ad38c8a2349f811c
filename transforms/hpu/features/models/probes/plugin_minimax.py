"""MiniMax-M2 loads and is right."""

from ....verify.twins.probing import expect_right


def probe() -> None:
    rotary = {"rotary_dim": 64, "partial_rotary_factor": 0.5}
    routing = {"scoring_func": "sigmoid", "use_routing_bias": True}
    expect_right("MiniMaxM2ForCausalLM", "minimax_m2", {**rotary, **routing})
