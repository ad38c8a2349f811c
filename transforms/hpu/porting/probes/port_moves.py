"""What the plugin imports from a new place is what it had from the old one."""

from types import SimpleNamespace

import torch

from ...verify.probes import expect
from ...verify.probes._support import only_if_ported


def probe_routing() -> None:
    only_if_ported()
    from vllm_gaudi.ops.hpu_fused_moe import select_experts_from_routed

    layer = SimpleNamespace(
        top_k=2,
        use_grouped_topk=True,
        topk_group=1,
        num_expert_group=2,
        renormalize=True,
        scoring_func="softmax",
        routed_scaling_factor=1.0,
        **dict.fromkeys(["custom_routing_function", "e_score_correction_bias"]),
    )
    logits = torch.tensor([[8.0, 7, 9, 0]], device="hpu")
    _, chosen = select_experts_from_routed(layer, logits, logits)
    expect(sorted(chosen[0].tolist()) == [2, 3], "the experts are not those of the best group")


def probe_kernels() -> None:
    only_if_ported()
    import vllm_gaudi.ops.hpu_fp8  # noqa: F401
    from vllm.model_executor.kernels import linear
    from vllm.platforms import PlatformEnum

    for table in linear._POSSIBLE_FP8_KERNELS, linear._POSSIBLE_FP8_BLOCK_KERNELS:
        kernels = table.get(PlatformEnum.OOT, ())
        is_usable = kernels and not any(it.__abstractmethods__ for it in kernels)
        expect(is_usable, f"vLLM's FP8 kernels for Gaudi are {kernels}")


def probe_tool_parser() -> None:
    only_if_ported()
    from vllm_gaudi.entrypoints.openai.tool_parsers import minimax_m3

    call = minimax_m3.ToolCall(
        id=minimax_m3.make_tool_call_id(),
        function=minimax_m3.FunctionCall(name="add", arguments="{}"),
    )
    expect(call.id and call.function.name == "add", "the tool parser cannot make a call")
