"""Sequence-parallel MoE, whose layout Gaudi's operators can't take, needs data parallelism."""

from . import expect


def probe() -> None:
    expect(not _is_used(replicas=1), "sequence-parallel MoE is on without data parallelism")
    expect(_is_used(replicas=2), "sequence-parallel MoE is off even with data parallelism")


def _is_used(replicas: int) -> bool:
    from vllm.config import ParallelConfig

    config = ParallelConfig()
    # Set afterwards, or vLLM would look for that many devices.
    config.all2all_backend = "allgather_reducescatter"
    config.enable_expert_parallel = True
    config.tensor_parallel_size = 2
    config.data_parallel_size = replicas
    return bool(config.use_sequence_parallel_moe)
