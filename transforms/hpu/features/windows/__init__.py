"""Attention with a sliding window."""
