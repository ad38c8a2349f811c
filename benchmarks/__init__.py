"""Benchmarks. Run them from the repository root: `python -m benchmarks.NAME`."""
