"""What forge adds for LoRA."""
