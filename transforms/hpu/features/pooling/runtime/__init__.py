"""What forge adds for pooling."""
