"""The error for a request that cannot be served."""


def refusal(reason: str, parameter: str) -> Exception:
    """The server answers 400 to vLLM's error, which in later releases is no ValueError."""
    from vllm.exceptions import VLLMValidationError

    kind = type("Refusal", (VLLMValidationError, ValueError), {})
    error: Exception = kind(reason, parameter=parameter)
    return error
