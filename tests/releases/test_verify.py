"""`forge verify --simulate` on real releases: stock and forged."""

import json
import re

import pytest

from tests.support.environments import environment
from tests.support.model import real_model
from tests.support.releases import forged, wheel
from tests.support.verifying import FAULTS, SCRIPTS, names, verify


@pytest.mark.parametrize("version", FAULTS)
def test_stock_fails_the_probe_of_each_fault(version):
    status, _, checks = verify(environment(wheel(version)))
    assert status == 1
    assert names(checks, "failed") == FAULTS[version] | {"vllm build"}
    assert not names(checks, "cannot-run")


@pytest.mark.parametrize("version", FAULTS)
def test_forged_passes_and_generates_what_transformers_does(version):
    env = environment(forged(version))
    status, facts, checks = verify(env, "--model", real_model())

    assert names(checks, "failed", "cannot-run", "warning") == set(), checks
    assert status == 0
    assert facts["vllm"].endswith(str(env.site_packages / "vllm"))
    assert names(checks, "passed") >= FAULTS[version] | {"vllm files", "model logit_bias"}
    assert checks["model allowed_token_ids"]["result"] == "passed"
    assert checks["model min_tokens"]["detail"].endswith("for 3 steps")
    assert checks["model shutdown"]["detail"].startswith("SpawnProcess")

    ran = env.run("python", SCRIPTS / "reference.py", real_model(), "The capital of France is", 8)
    assert ran.returncode == 0, ran.stderr
    tokens, logprob = json.loads(ran.stdout.splitlines()[-1])
    assert checks["model greedy"]["detail"].endswith(f"tokens {tokens}")
    reported = re.search(r"-[\d.]+", checks["model logprobs"]["detail"])[0]
    assert float(reported) == pytest.approx(logprob, abs=1e-3)
