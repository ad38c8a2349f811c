"""What forge adds for batching."""
