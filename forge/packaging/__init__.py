"""From a plan to wheels: metadata, manifest, archive and install commands."""
