"""Helpers that forge adds to vLLM. Only rewritten code imports them."""
