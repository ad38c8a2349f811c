"""An engine reads its settings at start, and its attention layers read theirs at each step."""

from ...verify.probes._support import only_if_ported
from ...verify.serving.oracle import Oracle


def probe() -> None:
    only_if_ported()
    Oracle("dense").expect_right_answer()
