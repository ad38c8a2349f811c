"""The plugin has three loaders for packed integers, and each knows a part of its format."""

from ...recipes import PACKAGE, RUNNER, DeleteModule, Extend, Needs, Patch, Place, When, recipe
from ...rules.tags import OLDER_TAG, is_current

REGISTER = PACKAGE / "register_ops"
EXPERTS = "vllm.model_executor.layers.fused_moe.routed_experts.RoutedExperts"
_AWQ = "e513ca15f1cb d1ed16ac10a9 99d82920909e e42369295359 2eaac740e304"
_GPTQ = "6053d2004846 14852b9dd8eb 7aea187fee30 e9dca9ec9d6f"

TRANSFORM = recipe(
    id="plugin-packed-weights",
    summary="Load AWQ, GPTQ and W4A16 checkpoints, with no flag",
    fault=(
        "AWQ and GPTQ do not start without a flag of Intel's, nor 8 bits with it. GPTQ's second "
        "format answers wrongly."
    ),
    why="The plugin adds one to every zero point, and vLLM picks its kernels for GPUs by default.",
    change=(
        "Each format is repacked into Gaudi's as it loads. One method serves them all, for linear "
        "layers and for experts."
    ),
    retire="When the plugin passes `forge verify --serving` without it.",
    not_needed=OLDER_TAG,
    rules=[
        When(
            is_current,
            Patch(
                REGISTER,
                """
                  import vllm_gaudi.ops.hpu_fused_moe
                + from vllm._forge.plugin.quantization import packed_config
                + packed_config.register()
                """,
            ),
            DeleteModule(Place("vllm_gaudi/ops/hpu_awq.py"), REGISTER, _AWQ),
            DeleteModule(Place("vllm_gaudi/ops/hpu_gptq.py"), REGISTER, _GPTQ),
            Extend(RUNNER, "quantization.repacking.Repacks"),
            Needs(EXPERTS, "_map_global_expert_id_to_local_expert_id"),
        )
    ],
)
