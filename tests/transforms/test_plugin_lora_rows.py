import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import torch

from forge_transforms.hpu.features.lora.plugin_lora_rows import TRANSFORM
from forge_transforms.hpu.features.lora.runtime.rows import LoraRows
from tests.support.toy_plugin import assert_drifts, forged, runner_with

ADAPTERS = {"a": SimpleNamespace(lora_int_id=5), "-": None, "b": SimpleNamespace(lora_int_id=9)}
COLUMNS = {"b": [1, 1, 0, 0, 0, 0], "a": [0, 0, 0, 0, 1, 1], "-": [0] * 6}


def test_the_masks_are_told_the_layout(all_code_is_known):
    text = forged(TRANSFORM)
    assert "_configure_lora(chunk, ids, True, work.num_scheduled_tokens, finishing)" in text
    assert "_configure_lora(decoded.token_ids, decoding, False, work.num_scheduled_tokens)" in text
    assert "def _configure_lora" not in text


def test_unknown_masks_drift():
    assert_drifts(TRANSFORM, "", "", "the known _configure_lora")


def test_a_loop_without_the_logits_requests_drifts(all_code_is_known):
    assert_drifts(TRANSFORM, "(ids, chunk, finishing)", "(ids,)", "$with_logits")


@pytest.mark.parametrize(
    ("shape", "is_prompt", "counts", "logits", "of_tokens", "of_logits"),
    [
        pytest.param((4, 2), True, [2, 1, 2], "a-", "aa--bb--", "a-", id="a partial chunk"),
        pytest.param((1, 7), True, [2, 1, 3], "-b", "aa-bbb-", "-b", id="merged"),
        pytest.param((4, 1), False, [1, 1, 1], None, "a-b-", "a-b-", id="decodes"),
        pytest.param((8, 1), False, [1, 2, 1], None, "aa--bb--", "aa--bb--", id="drafts"),
        pytest.param((4, 1), True, None, None, "a-b-", "a-b-", id="no layout"),
    ],
)
def test_masks(monkeypatch, shape, is_prompt, counts, logits, of_tokens, of_logits):
    monkeypatch.setitem(sys.modules, "vllm.lora.layers", layers := mock.Mock())
    runner = runner_with(LoraRows, device="cpu", lora_manager=mock.Mock())
    runner.set_active_loras = mock.Mock()
    runner.requests = {name: SimpleNamespace(lora_request=it) for name, it in ADAPTERS.items()}
    runner.lora_config = SimpleNamespace(max_lora_rank=2, lora_dtype=torch.bfloat16)
    runner.lora_manager._adapter_manager.lora_index_to_id = [9, None, 5]
    scheduled = counts and dict(zip(ADAPTERS, counts, strict=True))

    masks = runner._configure_lora(torch.zeros(shape), "a-b", is_prompt, scheduled, logits)
    for mask, owners in zip(masks, (of_tokens, of_logits), strict=True):
        assert mask.tolist() == [COLUMNS[name] for name in owners]
    assert layers.LoRAMapping.call_args.args[0] == [{"a": 5, "b": 9}.get(n, 0) for n in of_tokens]
