"""The host's work for a step of decoding."""
