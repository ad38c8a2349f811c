"""RMSNorm through the oink operators."""
