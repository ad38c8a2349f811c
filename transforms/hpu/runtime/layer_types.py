"""A hybrid model's layer types have one name before transformers 5.13 and another since."""

from .device import is_hpu

_SYNONYMS = ({"attention", "full_attention"}, {"mamba", "linear_attention"})


def is_same(one: str, other: str) -> bool:
    return one == other or ({one, other} in _SYNONYMS and is_hpu())
