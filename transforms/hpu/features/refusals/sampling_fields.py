"""What becomes of each field of vLLM's `SamplingParams` on Gaudi, in any supported release."""

HONOURED_BY_THE_SAMPLER = {
    "allowed_token_ids",
    "bad_words",
    "extra_args",
    "frequency_penalty",
    "logit_bias",
    "logprob_token_ids",
    "logprobs",
    "min_p",
    "min_tokens",
    "presence_penalty",
    "prompt_logprobs",
    "repetition_penalty",
    "seed",
    "structured_outputs",
    "temperature",
    "thinking_token_budget",
    "top_k",
    "top_p",
    "_all_stop_token_ids",
    "_bad_words_token_ids",
}

HANDLED_OUTSIDE_THE_WORKER = {
    "detokenize",
    "flat_logprobs",
    "ignore_eos",
    "include_stop_str_in_output",
    "max_tokens",
    "n",
    "output_kind",
    "output_text_buffer_length",
    "repetition_detection",
    "skip_clone",
    "skip_reading_prefix_cache",
    "skip_special_tokens",
    "spaces_between_special_tokens",
    "stop",
    "stop_token_ids",
    "stream_interval",
    "watermarking",  # it opts out of a watermark, and an engine with one does not start
    "_detokenize_logprobs",
    "_eos_token_id",
    "_stop_token_ids_set",
    "_watermarking_skipped",
}

REFUSED = {
    "prompt_logprob_start",
    "prompt_logprob_token_ids",
    "routed_experts_prompt_start",
    "trace_decode_token_ids",
}

KNOWN = HONOURED_BY_THE_SAMPLER | HANDLED_OUTSIDE_THE_WORKER | REFUSED
