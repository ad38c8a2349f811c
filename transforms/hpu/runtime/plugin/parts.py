"""What forge uses of the objects that Intel's runner holds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import torch

from ..sampling.shapes import Array
from .requests import LoraRequest

Bucket = tuple[int, int, int]
"""A shape that a batch is padded to: its rows, the tokens of each, and its blocks."""


class Model(Protocol):
    """vLLM's model, or the plugin's wrapper around it."""

    forward: Any  # its arguments and results differ from model to model

    def modules(self) -> Iterable[torch.nn.Module]: ...
    def compute_logits(self, hidden_states: torch.Tensor, /) -> torch.Tensor: ...
    def embed_input_ids(
        self, input_ids: torch.Tensor, media: Sequence[torch.Tensor], is_medium: torch.Tensor, /
    ) -> torch.Tensor: ...
    def embed_multimodal(self, **inputs: object) -> Sequence[torch.Tensor]: ...
    def pooler(
        self, *, hidden_states: torch.Tensor, pooling_metadata: object
    ) -> Sequence[torch.Tensor | None]: ...


class LogitsProcessors(Protocol):
    @property
    def all(self) -> Iterable[object]: ...


class BlockTable(Protocol):
    def get_cpu_tensor(self) -> torch.Tensor: ...


class InputBatch(Protocol):
    """`vllm_gaudi.v1.worker.hpu_input_batch.InputBatch`"""

    block_table: Sequence[BlockTable]  # of each group of the cache
    logitsprocs: LogitsProcessors
    lora_id_to_lora_request: Mapping[int, LoraRequest]
    max_num_reqs: int
    num_computed_tokens_cpu: Array
    num_prompt_tokens: Array
    num_tokens_no_spec: Array
    prev_req_id_to_index: Mapping[str, int] | None
    req_id_to_index: Mapping[str, int]
    req_ids: list[str]
    token_ids_cpu: Array
    vocab_size: int

    def condense(self, empty_req_indices: list[int]) -> None: ...
    def remove_request(self, req_id: str) -> int | None: ...


class Prompts(Protocol):
    """`vllm_gaudi.v1.worker.hpu_model_runner.BatchContents`"""

    req_ids: list[str]


class Decodes(Protocol):
    """`vllm_gaudi.v1.worker.hpu_model_runner.DecodeInputData`"""

    attn_metadata: object
    token_ids: torch.Tensor


class Buckets(Protocol):
    """`vllm_gaudi.extension.bucketing.common.HPUBucketingManager`"""

    decode_buckets: list[Bucket]
    prompt_buckets: list[Bucket]
    num_hpu_blocks: int
    num_speculative_tokens: int

    def find_decode_bucket(self, rows: int, blocks: int, of_requests: bool = ..., /) -> Bucket: ...
    def generate_decode_buckets(self) -> None: ...
    def get_bucketing_strategy(self) -> object: ...


class Profiler(Protocol):
    """`vllm_gaudi.extension.profiler.HabanaHighLevelProfiler`"""

    enabled: bool


class Slots(Protocol):
    """`vllm.utils.cache.LRUCache`"""

    capacity: int
    pinned_items: set[int]


class LoadedAdapters(Protocol):
    """`vllm.lora.model_manager.LRUCacheLoRAModelManager`"""

    lora_index_to_id: list[int | None]
    _active_adapters: Slots
    _registered_adapters: Slots

    def list_adapters(self) -> Mapping[int, object]: ...


class LoraManager(Protocol):
    """`vllm.lora.worker_manager.LRUCacheWorkerLoRAManager`"""

    _adapter_manager: LoadedAdapters

    def add_adapter(self, lora_request: LoraRequest) -> bool: ...
    def list_adapters(self) -> set[int]: ...
    def pin_adapter(self, adapter_id: int) -> bool: ...
    def remove_adapter(self, adapter_id: int) -> bool: ...
