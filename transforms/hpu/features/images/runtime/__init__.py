"""What forge adds for images."""
