"""What forge adds for soft caps."""
