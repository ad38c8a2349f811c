"""The plugin's monkey-patches of vLLM."""
