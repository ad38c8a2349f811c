"""What forge adds for warm-up."""
