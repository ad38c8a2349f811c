"""`forge verify --simulate` notices a transform that was left out."""

import os

import pytest

from forge_transforms.hpu.verify.interpreter import Interpreter
from forge_transforms.hpu.verify.probing import find_probes, run_probes
from forge_transforms.hpu.vllm_fixes import sequence_parallel_moe
from tests.support.environments import environment, install
from tests.support.releases import forged, without_data_parallel_condition
from tests.support.trees import edited
from tests.support.verifying import FAULTS, names, verify


def skips():
    """Each transform is left out once: with half of the others or, if there is time, alone."""
    for version, faults in FAULTS.items():
        ids = sorted(faults)
        alone = os.environ.get("FORGE_TEST_EACH_SKIP")
        for group in [[id] for id in ids] if alone else [ids[::2], ids[1::2]]:
            yield pytest.param(version, group, id=f"{version}-{'+'.join(group)}")


@pytest.mark.parametrize(("version", "skipped"), list(skips()))
def test_a_skipped_transform_fails_its_probe_and_no_other(version, skipped):
    built = forged(version, *(f"--skip={id}" for id in skipped))
    status, _, checks = verify(environment(built))
    assert status == 1
    assert names(checks, "failed") == set(skipped)
    assert not names(checks, "cannot-run")


def test_a_fault_that_no_release_has_is_caught_and_mended(tmp_path):
    env = install(tmp_path, forged("0.26.0"))
    path = env.site_packages / sequence_parallel_moe.CONFIG
    faulty = without_data_parallel_condition(path.read_text())
    files = {sequence_parallel_moe.CONFIG: faulty}
    mended = edited(sequence_parallel_moe.TRANSFORM, files, sequence_parallel_moe.CONFIG)

    probes = [probe for probe in find_probes() if probe.id == "sequence-parallel-moe"]
    for text, result in ((faulty, "failed"), (mended, "passed")):
        path.write_text(text)
        _, [check] = run_probes(Interpreter(env.python, simulate=True), probes, {})
        assert (check.name, check.result) == ("sequence-parallel-moe", result), check
