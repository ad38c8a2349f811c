"""What forge adds for the health check."""
