"""Which code a model runs on, and what follows the loading of its weights."""
