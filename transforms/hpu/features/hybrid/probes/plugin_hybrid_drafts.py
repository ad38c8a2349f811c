"""Linear attention forgets a draft that is rejected."""

from ....verify.probes._support import only_on_the_newest_tag
from ....verify.twins.probing import expect_right
from ...drafts.traffic import NGRAM
from ._hybrids import LINEAR


def probe() -> None:
    only_on_the_newest_tag()
    expect_right("Qwen3NextForCausalLM", "qwen3_next", LINEAR, speculative_config=NGRAM)
