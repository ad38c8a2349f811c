"""The transforms of Intel's plugin, one module each."""
