"""LoRA adapters: loading them, and giving each token its own."""
