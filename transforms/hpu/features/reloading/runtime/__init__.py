"""What forge adds for reloading."""
