"""The transforms that fit Intel's plugin to a newer vLLM, one module each. There are none yet."""
