"""Fit the plugin as a whole to a later vLLM. A port of one feature lies in that one's folder."""
