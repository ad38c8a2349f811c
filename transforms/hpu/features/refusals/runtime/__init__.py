"""What forge adds for refusals."""
