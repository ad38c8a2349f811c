"""The plugin no longer overwrites the functions that forge has mended in vLLM's source."""

from ....verify.probes import expect
from ....verify.probes._patches import active_patches

MENDED = {
    "batch_write",
    "batched_count_greater_than",
    "cleanup_dist_env_and_memory",
    "free_blocks",
    "gather_logprobs",
    "get_num_layers_by_block_type",
    "use_sequence_parallel_moe",
}


def probe() -> None:
    hidden = MENDED & {name.rpartition(".")[2] for name in active_patches()}
    expect(not hidden, f"the plugin overwrites vLLM's {', '.join(sorted(hidden))}")
