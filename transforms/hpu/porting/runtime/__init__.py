"""What forge adds for the releases of vLLM."""
