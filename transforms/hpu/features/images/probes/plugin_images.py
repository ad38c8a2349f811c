"""The tokens of an image see each other in Gemma 3."""

from ....verify.probes._support import only_on_the_newest_tag
from ....verify.twins.probing import expect_right
from ..traffic import GEMMA


def probe() -> None:
    only_on_the_newest_tag()
    expect_right("Gemma3ForConditionalGeneration", "gemma3", GEMMA)
