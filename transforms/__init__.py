"""forge's targets. Installed as `forge_transforms`."""
