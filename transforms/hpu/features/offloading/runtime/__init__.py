"""What forge adds for KV connectors."""
