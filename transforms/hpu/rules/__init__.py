"""What the target knows about vLLM beside its transforms."""
