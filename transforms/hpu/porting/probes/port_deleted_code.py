"""The plugin's batch keeps its blocks, and its drafter finds n-grams."""

from ...verify.probes import expect
from ...verify.probes._scripted import BLOCK, NGRAMS, scripted
from ...verify.probes._support import only_if_ported


def probe_blocks() -> None:
    only_if_ported()
    with scripted(asynchronous=False) as script:
        script.add("long", range(BLOCK + 1)).blocks = [4, 9]
        script.step({"long": BLOCK + 1})
    written = (script.passes[-1].slot_mapping.flatten() // BLOCK).tolist()[BLOCK - 1 :]
    expect(written == [4, 9], f"the blocks 4 and 9 are kept as {written}")


def probe_drafter() -> None:
    only_if_ported()
    with scripted(asynchronous=False, speculative_config=dict(NGRAMS)) as script:
        script.add("repeats", [1, 2, 7, 8, 9, 1])
        script.step({"repeats": 6})
        proposed = script.worker.take_draft_token_ids().draft_token_ids
    expect(proposed == [[7, 8, 9]], f"after 1 2 7 8 9 1 2, the drafts are {proposed}")
