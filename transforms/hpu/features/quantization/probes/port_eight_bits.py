"""The plugin's methods for FP8 and W8A8 take the place of vLLM's, and get scales that they know."""

from unittest import mock

from ....verify.probes import NotNeeded, expect
from ....verify.probes._support import has_module

LAYERS = "vllm.model_executor.layers"
MARLIN = "compressed_tensors.compressed_tensors_moe.compressed_tensors_moe_wna16_marlin"


def probe_methods() -> None:
    if has_module(f"{LAYERS}.quantization.{MARLIN}"):
        raise NotNeeded("this vLLM has the 4-bit code that the plugin builds on")
    import vllm_gaudi.ops.hpu_compressed_tensors
    import vllm_gaudi.ops.hpu_fp8  # noqa: F401
    from vllm.model_executor.layers.quantization import fp8, get_quantization_config

    for used in get_quantization_config("compressed-tensors"), fp8.Fp8LinearMethod:
        expect(used.__module__.startswith("vllm_gaudi."), f"{used.__name__} is vLLM's CUDA code")


def probe_blocks() -> None:
    from vllm.model_executor.layers.fused_moe.oracle import fp8 as oracle
    from vllm.model_executor.layers.quantization import fp8

    if not hasattr(oracle, "refine_fp8_moe_block_shape"):
        raise NotNeeded("this vLLM cuts no block of scales")
    from vllm_gaudi.ops import hpu_fp8

    # Each of two cards would get a block and a half.
    sizes = {"intermediate_size_per_partition": 192, "hidden_dim": 256, "tp_size": 2}
    layer = mock.Mock(moe_config=mock.Mock(moe_backend="auto", **sizes))
    with (
        mock.patch.object(fp8, "select_fp8_moe_backend", return_value=(None, None)),
        mock.patch.object(hpu_fp8, "model_has_quant_config"),
        mock.patch.object(hpu_fp8, "get_config"),
    ):
        method = fp8.Fp8MoEMethod(fp8.Fp8Config(True, weight_block_size=[128, 128]), layer)
    expect(not method.weight_scale_refine, "the experts' scales lie on a grid that Gaudi lacks")
