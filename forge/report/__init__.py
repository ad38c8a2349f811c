"""A plan as terminal text, a patch, JSON or a page."""
