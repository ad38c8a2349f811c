"""What forge adds for sliding windows."""
