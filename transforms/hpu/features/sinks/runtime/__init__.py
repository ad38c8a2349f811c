"""What forge adds for sinks."""
