import pytest

from forge import Status
from forge_transforms.hpu.features.refusals import sampling_fields
from forge_transforms.hpu.features.refusals.plugin_refusals import (
    ATTENTION,
    PARAMS,
    PLATFORM,
    TRANSFORM,
)
from tests.support.trees import apply, tidy

FILES = {
    ATTENTION.path: tidy(TRANSFORM.example.before),
    PLATFORM.path: tidy("""
        class HpuPlatform:
            @classmethod
            def check_and_update_config(cls, config):
                config.tune()
    """),
}
RUNNER = "vllm_gaudi/v1/worker/runner.py"


def forged(*fields, files=FILES):
    params = "class SamplingParams:\n" + "".join(f"    {name}: int = 0\n" for name in fields)
    return apply(TRANSFORM, files, main_files={PARAMS: params})


def test_known_fields_are_refused_by_their_class():
    outcome, texts = forged("n", "top_k", "trace_decode_token_ids")
    assert (outcome.status, outcome.left) == (Status.APPLIED, [])
    assert "refused_fields=['trace_decode_token_ids'])" in texts[PLATFORM.path]
    assert "check_config(config)\n        config.tune()" in texts[PLATFORM.path]


def test_an_unknown_field_is_reported_and_refused():
    outcome, texts = forged("n", "novelty", "_derived")
    assert outcome.status is Status.APPLIED
    assert {left.feature.split()[-1] for left in outcome.left} == {"novelty", "_derived"}
    assert "refused_fields=['novelty'])" in texts[PLATFORM.path]


def test_no_field_has_two_classes():
    classes = [it for it in vars(sampling_fields).values() if isinstance(it, set)]
    assert sum(map(len, classes)) == 2 * len(sampling_fields.KNOWN)


@pytest.mark.parametrize(
    ("path", "more", "expected"),
    [
        (PLATFORM.path, "    def validate_request(cls): ...\n", "no method validate_request"),
        (RUNNER, "embeds = request.prompt_embeds\n", "no support for a feature"),
    ],
)
def test_a_plugin_that_has_learnt_more_drifts(path, more, expected):
    outcome, _ = forged("n", files=FILES | {path: FILES.get(path, "") + more})
    assert expected in outcome.drift[0].expected
