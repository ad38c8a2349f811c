"""An outline of a plugin, with only the lines that the recipes look for."""

from forge_transforms.hpu.recipes import (
    BATCH,
    EXPERTS,
    MODELS,
    PACKAGE,
    PLATFORM,
    RUNNER,
    SCHEDULER,
    WORKER,
)
from tests.support import toy_layers, toy_runner

FILES = toy_layers.FILES | {
    RUNNER.path: toy_runner.CODE,
    WORKER.path: """
        from vllm.v1.worker.worker_base import WorkerBase
        from vllm_gaudi.v1.worker.hpu_model_runner import HPUModelRunner


        class HPUWorker(WorkerBase):
            def init_device(self):
                self.model_runner = HPUModelRunner(self.cache_config.gpu_memory_utilization)

            def initialize_from_config(self, caches):
                self.model_runner.initialize_kv_cache(caches)

            def wake_up(self):
                self.model_runner.defragmenter = Defragmenter()
                self.is_asleep = False

            def execute_model(self, work):
                return self.model_runner.execute_model(work)

            def sample_tokens(self, grammar):
                return self.model_runner.sample_tokens(grammar)
    """,
    BATCH.path: """
        class InputBatch:
            def __init__(self, length, sizes):
                self.widths = [cdiv(length, it) for it in sizes]

            def add_request(self, new, row, length):
                if new.num_computed_tokens == 0:
                    self.num_prompt_tokens[row] = length + len(new.output_token_ids)
    """,
    SCHEDULER.path: """
        class HPUAsyncScheduler(AsyncScheduler):
            def schedule(self): ...

            def _update_requests_with_invalid_blocks(self): ...

            def _mamba_block_aligned_split(self): ...

            def _update_request_with_output(self, it, ids):
                if it.num_output_placeholders == 0:
                    if it.discard_latest_async_tokens:
                        forget(it)
                    return [], False
                return super()._update_request_with_output(it, ids)
    """,
    PLATFORM.path: """
        QWEN3_5_HYBRID_ARCHS = {"Qwen"}


        def is_qwen3_5_hybrid_model(model): ...


        class HpuPlatform:
            def fit_blocks(cls, model):
                if is_qwen3_5_hybrid_model(model):
                    reset()
                if getattr(getattr(model, "hf_config", 0), "model_type", 0) == "granitemoehybrid":
                    wait()
                return getattr(model.hf_config, "model_type", None) == "granitemoehybrid"

            def check_and_update_config(cls, config):
                cls.set_defaults()
                cards = config.parallel_config
                if is_contiguous():
                    config.cache_config.enable_prefix_caching = False
                if config.enable_prefix_caching and config.mamba_cache_mode == "all":
                    config.mamba_cache_mode = "align"
                if config.is_narrow:
                    config.model_config.dtype = torch.bfloat16

            def get_punica_wrapper(cls): ...
    """,
    PACKAGE.path: """
        def register_ops():
            import vllm_gaudi.attention.oot_mla
            import vllm_gaudi.ops.hpu_attention
            import vllm_gaudi.ops.hpu_awq
            import vllm_gaudi.ops.hpu_fp8
            import vllm_gaudi.ops.hpu_fused_moe
            import vllm_gaudi.ops.hpu_gptq
            import vllm_gaudi.v1.kv_offload.worker.cpu_hpu
            import vllm_gaudi.v1.sample.hpu_rejection_sampler
    """,
    MODELS.path: """
        def register_model():
            from vllm_gaudi.models.minimax_m2 import Mini
            Registry.register_model("Mini", "vllm_gaudi.models.minimax_m2:Mini")
            Registry.register_model("Seed", "vllm_gaudi.models.seed_oss:Seed")
            Registry.register_model("Moe", "vllm_gaudi.models.qwen3_moe:Moe")
    """,
    EXPERTS.path: """
        from vllm.model_executor.layers.fused_moe import FusedMoE, MoERunner, routers

        has_biases = lambda self: self.model_type == "gpt_oss" or self.model_type in ["gpt_oss"]

        def patched_fused_moe_forward(self): ...
        def _patched_default_moe_runner_forward(self): ...
        def create_fused_moe_router(): ...

        _orig_default_moe_runner_forward = MoERunner.forward
        MoERunner.forward = _patched_default_moe_runner_forward
        routers.create_fused_moe_router = create_fused_moe_router
    """,
    "vllm_gaudi/extension/profiler.py": "",
    "vllm_gaudi/utils.py": "",
    "vllm_gaudi/v1/kv_offload/worker/cpu_hpu.py": "",
    "vllm_gaudi/v1/spec_decode/hpu_eagle.py": "class HpuEagleProposer: ...\n",
    "vllm_gaudi/ops/hpu_lora.py": """
        class HPUVocabParallelEmbeddingWithLoRA:
            def forward(self, ids):
                offsets = wrapper._embeddings_indices[1][:count]
                return F.embedding(ids + offsets, self.lora_a_stacked_2d)
    """,
    "vllm_gaudi/distributed/device_communicators/hpu_communicator.py": """
        from vllm.distributed.base import Base

        class HpuCommunicator(Base):
            def __init__(self, group):
                super().__init__(group)
    """,
    "vllm_gaudi/ops/hpu_compressed_tensors.py": """
        class HPUCompressedTensorsConfig(Config):
            def __init__(self, **settings): ...
    """,
    "vllm_gaudi/v1/sample/hpu_rejection_sampler.py": "sampler.rejection_sample = None\n",
    "vllm_gaudi/v1/attention/backends/hpu_attn.py": """
        class Backend:
            @staticmethod
            def get_supported_kernel_block_sizes():
                return [128]
    """,
    "vllm_gaudi/lora/punica_wrapper/punica_hpu.py": """
        from vllm_gaudi.extension.ops import dispatch_bgmv_linear


        class PunicaWrapperHPU:
            def add_lora_logits(self, logits, hidden, down, up):
                dispatch_bgmv_linear(logits, hidden, down, up)
    """,
}
