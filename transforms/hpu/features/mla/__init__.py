"""Multi-head latent attention, as in DeepSeek."""
