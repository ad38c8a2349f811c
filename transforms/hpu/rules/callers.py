"""The plugin's classes that vLLM loads by name, and those that stand in for one of vLLM's."""

from forge import LoadedClass

_WORKER = "vllm_gaudi.v1.worker.hpu_worker"
_BASE = "vllm/v1/worker/worker_base.py"

LOADED_CLASSES = (
    LoadedClass(
        name=f"{_WORKER}.HPUWorker",
        files=("vllm/v1/executor/*", _BASE),
        held_in=("self.worker", "self.driver_worker"),
        made_by="worker_class",
        made_with="is_driver_worker",
        forwarders=("collective_rpc", "collective_rpc_async"),
        wrapper="vllm.v1.worker.worker_base.WorkerWrapperBase",
    ),
    LoadedClass(name=f"{_WORKER}.ForgedRunner", files=(_BASE,), held_in=("self.model_runner",)),
    LoadedClass(
        name="vllm_gaudi.attention.backends.hpu_attn.HPUAttentionImpl",
        files=("vllm/model_executor/layers/attention/attention.py",),
        held_in=("self.impl",),
        made_by="impl_cls",
    ),
    LoadedClass(
        name="vllm_gaudi.distributed.device_communicators.hpu_communicator.HpuCommunicator",
        files=("vllm/distributed/parallel_state.py",),
        held_in=("self.device_communicator",),
        made_by="device_comm_cls",
    ),
    LoadedClass(
        name="vllm_gaudi.lora.punica_wrapper.punica_hpu.PunicaWrapperHPU",
        files=("vllm/lora/*",),
        held_in=("self.punica_wrapper",),
    ),
)

_OURS = "vllm_gaudi.ops.hpu_compressed_tensors.HPUCompressedTensors"
_THEIRS = "vllm.model_executor.layers.quantization.compressed_tensors.schemes.CompressedTensors"
_EXPERTS = "vllm.model_executor.layers.fused_moe.runner.moe_runner"

COPIES = {
    f"{_OURS}W8A8Fp8": (f"{_THEIRS}W8A8Fp8",),
    f"{_OURS}W8A8Int8_BF16Fallback": (f"{_THEIRS}W8A8Int8",),
    "vllm._forge.plugin.experts.direct_calls.call_directly": (
        f"{_EXPERTS}.MoERunner._select_forward",
        f"{_EXPERTS}._moe_forward",
        f"{_EXPERTS}._moe_forward_shared",
    ),
}
# The arithmetic of the layers that the plugin replaces lies in these.
SHARED_CODE = ("vllm.ir.ops", "vllm.model_executor.layers.rotary_embedding")
