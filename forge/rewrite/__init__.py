"""Find sites with `ast`, rewrite them with LibCST, splice, and check."""
