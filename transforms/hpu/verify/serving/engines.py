"""The engines that get traffic: those that several features share, and each feature's own."""

from .discovery import tables
from .engine import PROCESSORS, Engine

VARIABLES = {
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",  # as Intel's plugin asks
    "TOKENIZERS_PARALLELISM": "false",
}
"""For the process that sends the traffic, and so for every engine."""
# Contiguous paged attention, whose defragmenter then moves blocks at every chance.
_CONTIGUOUS = {"VLLM_CONTIGUOUS_PA": "true", "VLLM_DEFRAG_THRESHOLD": "1"}

# An engine takes seconds to start, so the logprobs modes and the processors share those of others.
_SHARED = {
    "async": Engine(),
    "sync": Engine(
        {"async_scheduling": False, "logprobs_mode": "raw_logits", "logits_processors": PROCESSORS}
    ),
    "uncached": Engine(
        {
            "enable_prefix_caching": False,
            "logprobs_mode": "processed_logits",
            "logits_processors": PROCESSORS,
        },
        _CONTIGUOUS,
    ),
    "two-cards": Engine({"tensor_parallel_size": 2}),
}
ENGINES: dict[str, Engine] = {
    name: engine for table in (_SHARED, *tables("ENGINES")) for name, engine in table.items()
}
