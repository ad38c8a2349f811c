"""What the layers that the plugin replaces are given, and what becomes of it."""
