"""Sleep, and new weights for a running engine."""
