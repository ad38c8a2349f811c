"""What forge reads of a request. A field that some releases lack is read with `getattr`."""

from collections.abc import Mapping, Sequence, Set
from typing import Protocol

import torch


class SamplingParams(Protocol):
    """`vllm.sampling_params.SamplingParams`"""

    temperature: float
    top_k: int
    top_p: float
    min_p: float
    seed: int | None
    repetition_penalty: float
    frequency_penalty: float
    presence_penalty: float
    logit_bias: dict[int, float] | None
    allowed_token_ids: list[int] | None
    min_tokens: int
    stop_token_ids: list[int] | None
    logprobs: int | None
    prompt_logprobs: int | None
    structured_outputs: object

    @property
    def all_stop_token_ids(self) -> Set[int]: ...
    @property
    def bad_words_token_ids(self) -> Sequence[list[int]] | None: ...


class PoolingParams(Protocol):
    """`vllm.pooling_params.PoolingParams`"""

    extra_kwargs: Mapping[str, int] | None
    requires_token_ids: bool


class PoolingStates(Protocol):
    """`vllm.v1.pool.metadata.PoolingStates`"""

    def clean(self) -> None: ...


class LoraRequest(Protocol):
    """`vllm.lora.request.LoRARequest`"""

    lora_int_id: int


class Placeholders(Protocol):
    """`vllm.multimodal.inputs.PlaceholderRange`"""

    offset: int
    length: int
    is_embed: torch.Tensor | None  # which of them stand for the medium, if not all

    def extract_embeds_range(self) -> list[tuple[int, int]]: ...
    def get_embeds_indices_in_range(self, start_idx: int, end_idx: int) -> tuple[int, int]: ...


class Medium(Protocol):
    """`vllm.multimodal.inputs.MultiModalFeatureSpec`"""

    data: object
    identifier: str
    mm_position: Placeholders
    modality: str


class RequestState(Protocol):
    """`vllm_gaudi.v1.worker.hpu_input_batch.CachedRequestState`"""

    prompt_token_ids: list[int]
    output_token_ids: list[int]
    num_computed_tokens: int
    block_ids: Sequence[list[int]]
    lora_request: LoraRequest | None
    mm_features: Sequence[Medium]
    mrope_positions: torch.Tensor
    mrope_position_delta: int
    # A runner has requests of one kind, and reads only that kind's fields.
    sampling_params: SamplingParams
    pooling_params: PoolingParams
    pooling_states: PoolingStates
