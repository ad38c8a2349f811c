"""What the runner loses with the features that `port-features` refuses."""

import ast

from forge import Context

from ...recipes import RUNNER, Never, Step, Unless, has

MIXIN = "vllm.v1.worker.kv_connector_model_runner_mixin.KVConnectorModelRunnerMixin"
PATCHES = RUNNER.module / "apply_model_specific_patches"
_LLAMA4, _QWEN = "vllm_gaudi.models.llama4", "vllm_gaudi.models.qwen3_next"


def _leave_models_alone(context: Context) -> None:
    """The runner imports the overrides of some models for all of them."""
    file, patches = PATCHES.open(context)
    assert patches
    fix = file.one(f"if $_:\n    {_QWEN}.apply_hpu_qwen3_residual_fix($_)", patches)
    imports = [it for it in patches.body if isinstance(it, ast.ImportFrom)]
    file.remove(fix.statement, *(it for it in imports if it.module in (_LLAMA4, _QWEN)))


def _drop_connector_base(context: Context) -> None:
    file = context.file(RUNNER.path)
    for base in file.uses(MIXIN):
        file.remove_item(base)
    file.move_imports({MIXIN: None})


WITHOUT_REFUSED_CODE: list[Step] = [
    Never(PATCHES, f"{_LLAMA4}.is_hpu_llama4_model($_)"),
    _leave_models_alone,
    Unless(has(MIXIN), _drop_connector_base),
]
