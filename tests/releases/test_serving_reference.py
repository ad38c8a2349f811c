"""What `verify --serving` takes as right: its model, and its rules against vLLM's own sampler."""

import json
import subprocess

import pytest

from forge_transforms.hpu.verify.serving.scores import TOLERANCE
from tests.support.environments import environment
from tests.support.releases import forged
from tests.support.traffic import VERSION, variables
from tests.support.verifying import SCRIPTS


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    env = environment(forged(VERSION))
    command = [env.python, SCRIPTS / "serving_reference.py", tmp_path_factory.mktemp("models")]
    ran = subprocess.run(command, env=variables(env), cwd=env.root, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-4000:]
    return json.loads(ran.stdout.rpartition("RESULT ")[2].splitlines()[0])


@pytest.mark.parametrize("model", ["dense", "experts"])
def test_bfloat16_stays_within_the_tolerance(measured, model):
    assert 0 < measured["rounding"][model] < TOLERANCE


@pytest.mark.parametrize(
    ("damage", "tolerances"),
    [("first token", 3), ("order", 8), ("stale input", 15), ("adapter", 10)],
)
def test_a_damaged_context_moves_the_logits_far_beyond_it(measured, damage, tolerances):
    assert measured["damage"][damage] > tolerances * TOLERANCE


def test_the_rules_are_those_of_vllms_sampler(measured):
    assert measured["sampler"]["outside"] == []
    assert measured["sampler"]["rows"] >= 300
    assert measured["sampler"]["widest without tolerance"] < 0.01
