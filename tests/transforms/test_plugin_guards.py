from unittest import mock

import pytest
import torch

from forge_transforms.hpu.features.warm_up.plugin_guards import TRANSFORM
from forge_transforms.hpu.features.warm_up.runtime.guards import CheckedShapes
from tests.support.toy_plugin import assert_drifts, runner_with


@pytest.mark.parametrize("new", ["=self.is_warm)", "=True, stance='force_eager')"])
def test_another_stance_is_drift(new):
    assert_drifts(TRANSFORM, "unsafe=True)", f"unsafe{new}", "set_stance")


def test_guards_are_skipped_only_when_allowed_and_from_the_second_pass_on(monkeypatch):
    stances = []

    def set_stance(skip_guard_eval_unsafe):
        stances.append(skip_guard_eval_unsafe)
        return torch.no_grad()

    monkeypatch.setattr(torch.compiler, "set_stance", set_stance)
    runner = runner_with(CheckedShapes, type("Stock", (), {"_execute_model_generic": mock.Mock()}))
    runner._execute_model_generic(torch.zeros(1))
    runner._allow_skipping_guards()
    for size, mask in [(1, None), (1, None), (2, None), (1, torch.zeros(1)), (2, None)]:
        runner._execute_model_generic(torch.zeros(size), mask=mask)
    assert stances == [False, True, False, False, True]
