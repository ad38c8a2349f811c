"""What the adapter reads of the scheduler's messages, in every release that has the field."""

from typing import TYPE_CHECKING, Protocol

from ...runtime.plugin.requests import LoraRequest, PoolingParams, SamplingParams
from ...runtime.plugin.step import Blocks

if TYPE_CHECKING:
    from vllm.multimodal.inputs import MultiModalFeatureSpec


class NewRequestData(Protocol):
    """`vllm.v1.core.sched.output.NewRequestData`"""

    req_id: str
    prompt_token_ids: list[int]
    prefill_token_ids: list[int] | None
    mm_features: list["MultiModalFeatureSpec"]
    sampling_params: SamplingParams | None
    pooling_params: PoolingParams | None
    block_ids: Blocks
    num_computed_tokens: int
    lora_request: LoraRequest | None


class CachedRequestData(Protocol):
    """`vllm.v1.core.sched.output.CachedRequestData`"""

    req_ids: list[str]
    new_block_ids: list[Blocks | None]
    new_token_ids: list[list[int]]
    num_computed_tokens: list[int]
    num_output_tokens: list[int]


class SchedulerOutput(Protocol):
    """`vllm.v1.core.sched.output.SchedulerOutput`"""

    scheduled_new_reqs: list[NewRequestData]
    scheduled_cached_reqs: CachedRequestData
    finished_req_ids: set[str]
    num_scheduled_tokens: dict[str, int]
    total_num_scheduled_tokens: int
    scheduled_spec_decode_tokens: dict[str, list[int]]
    scheduled_encoder_inputs: dict[str, list[int]]
    free_encoder_mm_hashes: list[str]
    kv_connector_metadata: object
