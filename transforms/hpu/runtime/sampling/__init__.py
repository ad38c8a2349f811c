"""Sampling in plain PyTorch, with static shapes."""
