"""End a request whose settings leave it no token, or whose grammar is complete.

A sampler gives a token for every row. Where it has masked them all, that token breaks one of the
request's rules, and no other does. So the scheduler can tell, and delivers none of it.
"""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from .refusing import refusal

_NO_TOKEN = "together leave no token"


class Params(Protocol):
    """`vllm.sampling_params.SamplingParams`"""

    allowed_token_ids: list[int] | None
    logit_bias: dict[int, float] | None
    min_tokens: int
    stop_token_ids: list[int] | None
    structured_outputs: object

    @property
    def all_stop_token_ids(self) -> Collection[int]: ...
    @property
    def bad_words_token_ids(self) -> Sequence[list[int]] | None: ...


class Grammar(Protocol):
    """`vllm.v1.structured_output.request.StructuredOutputRequest`"""

    reasoning_ended: bool | None


class Request(Protocol):
    """`vllm.v1.request.Request`"""

    output_token_ids: Sequence[int]
    sampling_params: Params
    status: object
    stop_reason: int | str | None
    structured_output_request: Grammar | None


class Completion(Protocol):
    """`vllm.outputs.CompletionOutput`"""

    finish_reason: str | None
    stop_reason: int | str | None


def completes_grammar(request: Request) -> bool:
    """A grammar has nothing after its stop token, whatever min_tokens and ignore_eos say."""
    grammar, params = request.structured_output_request, request.sampling_params
    if grammar is None or grammar.reasoning_ended is False:
        return False
    if (token := request.output_token_ids[-1]) not in params.all_stop_token_ids:
        return False
    request.status = _statuses().FINISHED_STOPPED
    request.stop_reason = token if token in (params.stop_token_ids or ()) else None
    return True


def is_stuck(request: Request, new_tokens: list[int], config: object) -> bool:
    """If so, it ends with an error that names the settings, and the new tokens are dropped."""
    params = request.sampling_params
    if not (params.allowed_token_ids or params.bad_words_token_ids or params.structured_outputs):
        return False
    if len(settings := limiting_settings(params)) < 2:
        return False
    output, failed = request.output_token_ids, _statuses().FINISHED_ERROR
    forced = _end_of_thinking(params, config)
    new = (
        at for at in range(len(output) - len(new_tokens), len(output)) if output[at] not in forced
    )
    # vLLM has asked the grammar already.
    if request.status is not failed and not any(breaks_a_rule(params, output, at) for at in new):
        return False
    names = f"{', '.join(settings[:-1])} and {settings[-1]}"
    request.status, request.stop_reason = failed, f"{names} {_NO_TOKEN} to go on with. Loosen one."
    new_tokens.clear()
    return True


def limiting_settings(params: Params) -> list[str]:
    settings = {
        "structured_outputs": params.structured_outputs,
        "allowed_token_ids": params.allowed_token_ids,
        "bad_words": params.bad_words_token_ids,
        "logit_bias": float("-inf") in (params.logit_bias or {}).values(),
        "min_tokens": params.min_tokens and not params.structured_outputs,
    }
    return [name for name, value in settings.items() if value]


def breaks_a_rule(params: Params, output: Sequence[int], at: int) -> bool:
    """Of those beside the grammar."""
    token = output[at]
    if params.allowed_token_ids and token not in params.allowed_token_ids:
        return True
    if (params.logit_bias or {}).get(token) == float("-inf"):
        return True
    if at < params.min_tokens and token in params.all_stop_token_ids:
        return not params.structured_outputs or _ends_a_bad_word(params, output, at)
    return _ends_a_bad_word(params, output, at)


def error_in(completions: Sequence[Completion]) -> Exception | None:
    """For the server, which would answer 500 to a request that has ended with an error."""
    for it in completions:
        if it.finish_reason == "error" and _NO_TOKEN in (reason := str(it.stop_reason)):
            return refusal(reason, reason.split()[0].rstrip(","))
    return None


def _ends_a_bad_word(params: Params, output: Sequence[int], at: int) -> bool:
    return any(
        word[-1] == output[at] and output[max(at + 1 - len(word), 0) : at + 1] == word
        for word in params.bad_words_token_ids or ()
    )


def _end_of_thinking(params: Params, config: Any) -> Collection[int]:
    """vLLM forces these past the other rules, once the budget is spent."""
    if getattr(params, "thinking_token_budget", None) is None:
        return ()
    return config.reasoning_config.reasoning_end_token_ids or ()


def _statuses() -> Any:
    from vllm.v1.request import RequestStatus

    return RequestStatus
