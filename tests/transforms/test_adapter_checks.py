import sys
from types import SimpleNamespace as Object
from unittest.mock import Mock

import pytest

from forge_transforms.hpu.runtime import adapter_checks
from forge_transforms.hpu.vllm_fixes.adapter_checks import ASYNC_ENGINE, ENGINE, MANAGER, TRANSFORM
from tests.support.toy_requests import FILES
from tests.support.trees import apply

TREE = FILES | {ENGINE: TRANSFORM.example.before}
WARNS = """
    class LoRAModelManager:
        def warn_disabled_embedding_modules(self, names):
            if names:
                logger.warning_once("Ignoring %s", names)
"""
ADAPTER = Object(lora_int_id=1, lora_name="mine", lora_path="folder", load_inplace=False)


@pytest.fixture
def forged_plugin(monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm.v1.engine.exceptions", Object(EngineDeadError=EOFError))
    monkeypatch.setattr(adapter_checks, "_can_add", lambda: True)
    monkeypatch.setattr(adapter_checks, "refusal", ValueError)


def test_the_servers_engine_awaits_the_load():
    assert "await forge_adapter_checks.load_async(" in apply(TRANSFORM, TREE)[1][ASYNC_ENGINE]


def test_weights_that_would_be_ignored_are_an_error():
    exec(apply(TRANSFORM, TREE | {MANAGER: WARNS})[1][MANAGER], defined := {})
    check = defined["LoRAModelManager"]().warn_disabled_embedding_modules
    check(set())
    with pytest.raises(ValueError, match=r"lm_head.*--enable-lora-embedding-modules"):
        check({"lm_head"})


@pytest.mark.usefixtures("forged_plugin")
def test_an_adapter_is_tried_until_it_has_loaded_once():
    add, loaded = Mock(side_effect=[OSError("no weights"), True]), set()
    with pytest.raises(ValueError, match="'mine' cannot be loaded: no weights"):
        adapter_checks.load(add, ADAPTER, loaded)
    for _ in range(2):
        adapter_checks.load(add, ADAPTER, loaded)
    assert add.call_count == 2


def test_a_worker_without_add_lora_is_not_asked():
    adapter_checks.load(add := Mock(), ADAPTER, set())
    assert not add.called
