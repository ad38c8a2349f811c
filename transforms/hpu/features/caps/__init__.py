"""Attention whose scores have a soft cap, as in Gemma 2."""
