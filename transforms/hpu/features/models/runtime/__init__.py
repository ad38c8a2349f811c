"""What forge adds for models."""
