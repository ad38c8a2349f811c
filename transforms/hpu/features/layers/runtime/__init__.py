"""What forge adds to check a model's layers."""
