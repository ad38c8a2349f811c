"""The tiny model's tokens. Each is one character, so that text and grammars are easy to judge."""

import string
from collections.abc import Iterable

SIZE = 1000  # no multiple of 64, so vLLM pads it
MARKS = 60  # the last ones, in a model that takes images
EOS = 1
EOS_TEXT = "</s>"
THINK_START, THINK_END = (2, 3), (4, 5)

_LETTERS = string.ascii_letters + "01234567"
_CYCLE = 6
COMMON = tuple(range(20, 20 + 16 * len(_LETTERS), 16))
"""The tokens that the model prefers."""
FLAT = tuple(range(27, SIZE, 80))
"""Their logits are exactly zero in any context, so no rounding can change a draw among them."""

CHARACTERS = [chr(0x4E00 + token) for token in range(SIZE)]
for _token, _character in [*zip(COMMON, _LETTERS, strict=True), *enumerate("<:/> ", start=2)]:
    CHARACTERS[_token] = _character
CHARACTERS[EOS] = ""


def successor(token: int) -> int:
    """What the model often says after a common token. So it repeats itself, and drafts fit."""
    cycle, place = divmod(COMMON.index(token), _CYCLE)
    return COMMON[cycle * _CYCLE + (place + 1) % _CYCLE]


def text(tokens: Iterable[int]) -> str:
    return "".join(CHARACTERS[token] for token in tokens)


def tokens(text: str) -> list[int]:
    return [CHARACTERS.index(character) for character in text]
