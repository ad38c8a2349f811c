"""Granite 4, with Mamba layers and attention, is right."""

from ....verify.probes._support import only_if_ported
from ....verify.twins.probing import expect_right
from ._hybrids import MAMBA


def probe() -> None:
    only_if_ported()
    expect_right("GraniteMoeHybridForCausalLM", "granitemoehybrid", MAMBA)
