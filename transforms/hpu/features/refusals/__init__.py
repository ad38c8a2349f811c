"""What cannot be served is refused by name."""
