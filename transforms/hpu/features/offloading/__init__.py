"""KV connectors, and the host's memory as a second cache."""
