"""The one form in which the runner sees the scheduler's messages, whatever vLLM's release.

The fields have the names that Intel's runner reads.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import torch

from .requests import LoraRequest, PoolingParams, SamplingParams

if TYPE_CHECKING:
    from vllm.multimodal.inputs import MultiModalFeatureSpec
    from vllm.v1.outputs import KVConnectorOutput, LogprobsLists, LogprobsTensors

Blocks = tuple[list[int], ...]
"""A list for each group of the KV cache."""


@dataclass
class NewRequest:
    """All of a request: one that is new, has more of a streamed prompt, or was preempted."""

    req_id: str
    prompt_token_ids: list[int]
    mm_features: list["MultiModalFeatureSpec"]
    sampling_params: SamplingParams | None
    pooling_params: PoolingParams | None
    block_ids: Blocks
    num_computed_tokens: int
    lora_request: LoraRequest | None
    output_token_ids: list[int] = field(default_factory=list)


class Tokens(Protocol):
    def __getitem__(self, request_id: str, /) -> list[int]:
        """The prompt and the output of a request that has sat out the step before."""


@dataclass
class KnownRequests:
    """What has changed for those that keep their blocks. Each list has an entry for each."""

    req_ids: list[str] = field(default_factory=list)
    new_block_ids: list[Blocks | None] = field(default_factory=list)
    num_computed_tokens: list[int] = field(default_factory=list)
    num_output_tokens: list[int] = field(default_factory=list)
    new_token_ids: list[list[int]] = field(default_factory=list)
    """Empty, except under pipeline parallelism."""
    all_token_ids: Tokens = field(default_factory=dict[str, list[int]])


@dataclass
class Step:
    scheduled_new_reqs: list[NewRequest] = field(default_factory=list)
    scheduled_cached_reqs: KnownRequests = field(default_factory=KnownRequests)
    resumed_req_ids: set[str] = field(default_factory=set)
    """Those of the new requests that were preempted, perhaps in this very step."""
    finished_req_ids: set[str] = field(default_factory=set)
    num_scheduled_tokens: dict[str, int] = field(default_factory=dict)
    total_num_scheduled_tokens: int = 0
    scheduled_spec_decode_tokens: dict[str, list[int]] = field(default_factory=dict)
    scheduled_encoder_inputs: dict[str, list[int]] = field(default_factory=dict)
    free_encoder_mm_hashes: list[str] = field(default_factory=list)
    kv_connector_metadata: object = None


@dataclass
class Answer:
    req_ids: list[str]
    req_id_to_index: dict[str, int]
    """Each request's place in the lists below. The order of `req_ids` means nothing."""
    sampled_token_ids: list[list[int]] = field(default_factory=list)
    logprobs: "LogprobsLists | None" = None
    prompt_logprobs_dict: dict[str, "LogprobsTensors"] = field(default_factory=dict)
    pooler_output: list[torch.Tensor | None] = field(default_factory=list)
    kv_connector_output: "KVConnectorOutput | None" = None
