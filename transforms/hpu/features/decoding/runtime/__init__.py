"""What forge adds for decoding."""
