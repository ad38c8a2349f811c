"""The shapes that are compiled before the first request."""
