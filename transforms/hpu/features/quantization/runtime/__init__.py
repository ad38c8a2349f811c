"""What forge adds for quantization."""
