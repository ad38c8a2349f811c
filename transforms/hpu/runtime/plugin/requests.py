"""What forge reads of a request. A field that some releases lack is read with `getattr`."""

from collections.abc import Mapping, Sequence, Set
from typing import Protocol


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


class RequestState(Protocol):
    """`vllm_gaudi.v1.worker.hpu_input_batch.CachedRequestState`"""

    prompt_token_ids: list[int]
    output_token_ids: list[int]
    num_computed_tokens: int
    block_ids: Sequence[list[int]]
    lora_request: LoraRequest | None
    # A runner has requests of one kind, and reads only that kind's fields.
    sampling_params: SamplingParams
    pooling_params: PoolingParams
    pooling_states: PoolingStates
