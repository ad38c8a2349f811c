"""Refuse a request that vLLM lets through, and then fails on. The limits are its own engine's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from .refusing import refusal

Reasons = Iterator[tuple[str, str]]  # a parameter, and what is wrong with it


class Params(Protocol):
    """`vllm.sampling_params.SamplingParams`"""

    allowed_token_ids: list[int] | None
    bad_words: list[str] | None
    logit_bias: dict[int, float] | None
    min_tokens: int
    stop_token_ids: list[int] | None


class Model(Protocol):
    """`vllm.config.model.ModelConfig`"""

    max_model_len: int

    def get_vocab_size(self) -> int: ...


class Tokenizer(Protocol):
    def encode(self, text: str, *, add_special_tokens: bool) -> list[int]: ...


class Processor(Protocol):
    """`vllm.v1.engine.input_processor.InputProcessor`"""

    model_config: Model

    @property
    def tokenizer(self) -> Tokenizer | None: ...


def check(processor: Processor, prompt: Mapping[str, Any], params: Any, priority: int) -> None:
    from vllm import SamplingParams

    fields = {name: getattr(params, name) for name in params.__struct_fields__}
    reasons = [*_unsendable(fields | {"priority": priority})]
    if prompt["type"] == "token":  # a multimodal prompt's placeholders may lie outside
        reasons += _outside_vocabulary(processor, "prompt", prompt["prompt_token_ids"])
    if isinstance(params, SamplingParams) and not reasons:
        reasons += _against_sampling(processor, params, len(prompt.get("prompt_token_ids") or ()))
    for parameter, reason in reasons:
        raise refusal(f"{parameter} {reason}", parameter)


def _unsendable(fields: Mapping[str, object]) -> Reasons:
    """A request reaches the engine's process as MessagePack."""
    from msgspec.msgpack import Encoder

    encode = Encoder(enc_hook=lambda _: None).encode
    for name, value in fields.items():
        try:
            encode(value)
        except OverflowError:
            yield name, "has a number that does not fit into 64 bits."
        except UnicodeError:
            yield name, "has text that is not valid Unicode."


def _against_sampling(processor: Processor, params: Params, prompt_length: int) -> Reasons:
    yield from _outside_vocabulary(processor, "allowed_token_ids", params.allowed_token_ids)
    if params.min_tokens:  # only then do they index the logits
        yield from _outside_vocabulary(processor, "stop_token_ids", params.stop_token_ids)
        # vLLM would never end such a request, and those behind it would wait.
        if 0 < (room := processor.model_config.max_model_len - prompt_length) < params.min_tokens:
            yield "min_tokens", f"does not fit the context. Ask for at most {room}."
    if any(map(math.isnan, (params.logit_bias or {}).values())):
        yield "logit_bias", "has a value that is not a number."
    if params.bad_words and (tokenizer := processor.tokenizer) is not None:
        for word in params.bad_words:
            if not tokenizer.encode(word.lstrip(), add_special_tokens=False):
                yield "bad_words", f"has an entry that gives no token: {word!r}."


def _outside_vocabulary(processor: Processor, name: str, ids: Sequence[int] | None) -> Reasons:
    size = processor.model_config.get_vocab_size()
    if ids and size and not 0 <= min(ids) <= max(ids) < size:
        yield name, f"has a token id outside the model's vocabulary. Use 0 to {size - 1}."
