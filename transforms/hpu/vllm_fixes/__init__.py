"""The transforms of vLLM, one module each."""
