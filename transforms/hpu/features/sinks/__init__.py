"""Attention with a sink, a score that takes weight and adds nothing."""
