"""What forge adds for hybrid models."""
