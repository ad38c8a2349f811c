import pytest

from forge import Status
from forge_transforms.hpu.features.patches.plugin_retire_patches import (
    ENTRY_POINTS,
    PATCHES,
    TRANSFORM,
)
from tests.support.trees import ALL_APPLIED, apply, assert_drifts, tidy, together

pytestmark = pytest.mark.usefixtures("all_code_is_known")
FILES = {
    PATCHES: tidy('''
        """Patches.

        * ``vllm.pool.Pool.free_blocks``: ours is
          shorter.

        * ``torch.empty``: stays.
        """
        import gc
        import torch

        _SAVED = None

        def _free(pool):
            gc.collect(_SAVED)

        def _pool():
            from vllm.pool import Pool
            Pool.free_blocks = _free

        def _client():
            from vllm.store import Client
            setattr(Client, "batch_write", print)

        def mend_client():
            _client()

        def _library():
            import transformers
            transformers.attend = print

        def apply():
            torch.empty = print
            # Later, when vLLM is ready.
            import vllm.plugins as plugins
            original = plugins.load_general_plugins
            def hook():
                original()
                _pool()
                _library()
            plugins.load_general_plugins = hook
    '''),
    ENTRY_POINTS: tidy("""
        def register_utils():
            from vllm_gaudi import patches as fixes
            fixes.mend_client()
    """),
}


def test_nothing_of_vllm_is_replaced_and_other_patches_still_run():
    outcome, texts = apply(TRANSFORM, FILES)
    assert outcome.status is Status.APPLIED
    assert texts[PATCHES] == tidy('''
        """Patches.

        * ``torch.empty``: stays.
        """
        import torch

        def _library():
            import transformers
            transformers.attend = print

        def apply():
            torch.empty = print
    ''')
    assert texts[ENTRY_POINTS] == FILES[ENTRY_POINTS].replace("mend_client", "_library")


def test_a_patch_whose_replacement_was_skipped_stays_with_its_hook():
    outcome, texts = apply(TRANSFORM, FILES, {**ALL_APPLIED, "free-blocks": Status.SKIPPED})
    for kept in (
        "Pool.free_blocks = _free",
        "_SAVED = None",
        "        _pool()",
        "= hook",
        "shorter",
    ):
        assert kept in texts[PATCHES]
    assert "batch_write" not in texts[PATCHES]
    assert "_library" not in texts[ENTRY_POINTS]
    assert "free-blocks" in outcome.left[0].reason


def test_an_unknown_patch_of_vllm_stays_with_its_hook():
    unknown = FILES[PATCHES].replace("import transformers", "from vllm import transformers")
    texts = apply(TRANSFORM, {**FILES, PATCHES: unknown})[1]
    assert "        _library()\n    plugins.load_general_plugins = hook" in texts[PATCHES]


def test_a_plugin_without_patches():
    assert apply(TRANSFORM, {ENTRY_POINTS: ""})[0].status is Status.NOT_NEEDED


def test_drift():
    moved = {ENTRY_POINTS: "", "vllm_gaudi/fixes.py": FILES[PATCHES]}
    assert_drifts(TRANSFORM, moved, "only in vllm_gaudi/patches.py")


def test_code_that_is_not_known_in_full_is_not_deleted(monkeypatch):
    monkeypatch.undo()
    assert_drifts(TRANSFORM, FILES, "does only what forge has replaced")


def test_another_user_of_a_retired_patch_stops_at_the_gate():
    user = {"vllm_gaudi/a.py": "from .patches import mend_client\nmend_client()"}
    assert "which vllm_gaudi/a.py uses" in together({**FILES, **user}, TRANSFORM)[0]
