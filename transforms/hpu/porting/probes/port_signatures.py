"""The plugin's classes take what vLLM gives them, and lack no abstract method."""

from importlib import import_module
from inspect import signature

from ...verify.probes import expect
from ...verify.probes._support import only_if_ported


def probe() -> None:
    only_if_ported()
    from vllm.v1.attention.backend import AttentionBackend
    from vllm.v1.outputs import AsyncModelRunnerOutput
    from vllm_gaudi.distributed.device_communicators.hpu_communicator import HpuCommunicator
    from vllm_gaudi.lora.punica_wrapper.punica_hpu import PunicaWrapperHPU
    from vllm_gaudi.ops.hpu_compressed_tensors import HPUCompressedTensorsConfig
    from vllm_gaudi.v1.attention.backends.hpu_attn import HPUAttentionBackendV1

    import_module("vllm_gaudi.v1.worker.hpu_worker")
    signature(HpuCommunicator).bind(cpu_group=None, use_all2all=False)
    HPUCompressedTensorsConfig.from_config({"format": "float-quantized", "config_groups": {}})
    given = dict.fromkeys(signature(AttentionBackend.get_supported_kernel_block_sizes).parameters)
    sizes = HPUAttentionBackendV1.get_supported_kernel_block_sizes(**given)
    expect(128 in sizes, f"the attention backend offers the block sizes {sizes}")
    for kind in (PunicaWrapperHPU, *AsyncModelRunnerOutput.__subclasses__()):
        expect(not kind.__abstractmethods__, f"{kind.__name__} lacks {kind.__abstractmethods__}")
