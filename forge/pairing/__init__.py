"""The pairing check: a plugin must fit the main distribution, both as they are forged."""
