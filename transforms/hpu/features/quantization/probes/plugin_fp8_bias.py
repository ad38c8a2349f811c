"""A layer with block-wise FP8 weights adds its bias."""

from types import SimpleNamespace

import torch

from ....verify.probes import expect


def probe() -> None:
    from vllm_gaudi.extension.ops import apply_block_fp8_linear_hpu

    # As the plugin holds it after loading: with a scale for each channel.
    layer = SimpleNamespace(
        weight=torch.eye(128).to(torch.float8_e4m3fn).to("hpu"),
        weight_scale_inv=torch.ones(128, device="hpu"),
    )
    ones = torch.ones(128, dtype=torch.bfloat16, device="hpu")
    output = apply_block_fp8_linear_hpu(
        ones[None], layer, [128, 128], bias=2 * ones, force_channel_fp8=True
    )
    expect((output.cpu() - 3).abs().max() < 0.1, "the bias is taken for the input's scale")
