"""The health check that runs the model."""
