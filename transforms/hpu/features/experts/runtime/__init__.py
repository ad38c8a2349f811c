"""What forge adds for experts."""
