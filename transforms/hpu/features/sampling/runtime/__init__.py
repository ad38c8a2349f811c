"""What forge adds for sampling."""
