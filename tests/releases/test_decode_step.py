"""What a step of decoding makes the card do, over Intel's plugin."""

import json
from collections import Counter

import pytest

from forge_transforms.hpu.verify.serving.engines import VARIABLES
from tests.support.environments import environment, stock_plugin
from tests.support.forks import fork
from tests.support.releases import LATER, ROOT, forged
from tests.support.traffic import VERSION, pair, send

pytestmark = pytest.mark.parametrize("version", [VERSION, LATER[-1]])
NGRAMS = {"method": "ngram", "num_speculative_tokens": 2, "prompt_lookup_min": 1}
DRAFTS = pytest.param({"speculative_config": NGRAMS}, id="drafts")


def result(version, *arguments, **variables):
    ran = fork(pair("forged", version), "-m", *arguments, cwd=ROOT, **VARIABLES, **variables)
    assert ran.returncode == 0, ran.stderr[-3000:]
    return json.loads(ran.stdout.partition("result: ")[2].splitlines()[0])


@pytest.mark.parametrize(
    ("engine", "has_int64"), [("async", "1"), ("async", "0"), ("lora", "0")], ids=str
)
def test_a_steady_step_makes_two_uploads_at_most_and_one_download(version, engine, has_int64):
    script = "tests.releases.scripts.counted_steps"
    found = result(version, script, engine, PT_ENABLE_INT64_SUPPORT=has_int64)
    for kind, steps in found.items():
        for copies in steps:
            counts = Counter((direction, blocks) for direction, blocks, _ in copies)
            uploads = 2 if kind == "mixed" else 1
            assert counts == {("upload", False): uploads, ("download", False): 1}, (kind, copies)


@pytest.mark.parametrize("settings", [pytest.param({}, marks=pytest.mark.every_release), DRAFTS])
def test_no_request_compiles_a_graph_after_the_warm_up(version, settings):
    warm_up, later = result(version, "benchmarks.graph_count", json.dumps(settings))
    assert (bool(warm_up), later) == (True, 0)


@pytest.mark.every_release
def test_without_it_the_other_transforms_mend_intels_inputs(version):
    vllm = forged(version, "--plugin", stock_plugin(), "--skip", "plugin-decode-step")
    env = environment(vllm, next(vllm.parent.glob("vllm_gaudi-*.whl")))
    status, report = send(env, "async", "ngram", "eagle", "--count", "40")
    assert status == 0, report
