"""Each request is sampled by its own settings, with its grammar, its drafts and its logprobs."""
