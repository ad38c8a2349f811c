"""What forge mends in Intel's plugin, with a folder for each feature. See docs/architecture.md."""
