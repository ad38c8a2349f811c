"""Models with Mamba or linear-attention layers."""
