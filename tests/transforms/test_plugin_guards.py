from types import SimpleNamespace

import pytest
import torch

from forge_transforms.hpu.plugin_fixes.plugin_guards import RUNNER_FILE, TRANSFORM
from forge_transforms.hpu.runtime import guards
from tests.support.trees import assert_drifts


@pytest.mark.parametrize("new", ["=self.is_warm)", "=True, stance='force_eager')"])
def test_another_stance_is_drift(new):
    code = TRANSFORM.example.before.replace("=True)", new)
    assert_drifts(TRANSFORM, {RUNNER_FILE: code}, "set_stance")


def test_guards_are_skipped_only_when_allowed_and_from_the_second_pass_on(monkeypatch):
    stances = []

    def set_stance(skip_guard_eval_unsafe):
        stances.append(skip_guard_eval_unsafe)
        return torch.no_grad()

    monkeypatch.setattr(torch.compiler, "set_stance", set_stance)
    runner, forward = SimpleNamespace(), guards.skipped_when_checked(lambda *_, **__: None)
    forward(runner, torch.zeros(1))
    guards.allow_skipping(runner)
    for size, mask in [(1, None), (1, None), (2, None), (1, torch.zeros(1)), (2, None)]:
        forward(runner, torch.zeros(size), mask=mask)
    assert stances == [False, True, False, False, True]
