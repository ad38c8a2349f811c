"""FP8 and W8A8 checkpoints on Intel's real plugin, simulated, against transformers."""

import json

import pytest

from tests.support.environments import environment, stock_plugin
from tests.support.releases import LATER, forged
from tests.support.verifying import simulate_script

# FP8 rounds each layer's inputs, which the reference does not: that costs up to 0.05.
TOLERANCE = 0.065
# One checkpoint holds them all, each in a layer of its own.
DENSE_SCHEMES = (
    *("block dynamic", "channel static", "tensor static", "channel dynamic int"),
    *("tensor dynamic", "channel wide", "channel dynamic", "tensor wide"),
)
KINDS = (
    "fp8 tensor static",
    "fp8 block dynamic",
    " + ".join(f"compressed-tensors {scheme}" for scheme in DENSE_SCHEMES),
    "fp8 tensor dynamic experts",
    "fp8 block dynamic experts",
    "compressed-tensors channel dynamic experts",
    "compressed-tensors block dynamic experts",
)


@pytest.mark.parametrize("version", ["0.26.0", *LATER])
def test_each_kind_is_served_as_its_weights_say(tmp_path, version):
    vllm = forged(version, "--plugin", stock_plugin())
    env = environment(vllm, next(vllm.parent.glob("vllm_gaudi-*.whl")))
    arguments = tmp_path, json.dumps({}), *KINDS
    results = simulate_script(
        env, "tiny_eight_bits.py", *arguments, VLLM_ENABLE_V1_MULTIPROCESSING="0"
    )
    for kind in KINDS:
        result = results[kind]
        assert "problem" not in result, (kind, result)
        assert result["error"] < TOLERANCE < min(result["doubled"], result["transposed"]), kind
