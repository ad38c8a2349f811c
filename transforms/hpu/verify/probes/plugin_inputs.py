"""A request that comes back to the plugin's batch goes on where it was."""

from . import expect
from ._scripted import BLOCK, scripted


def probe() -> None:
    with scripted(asynchronous=True) as script:
        script.add("waits", range(BLOCK))
        script.add("other", [1000])
        waits = script.requests["waits"]
        script.step({"waits": BLOCK, "other": 1})
        script.decode("other")
        script.decode("other", "waits", steps=3)
        wanted = list(range(BLOCK, BLOCK + 4))
        expect(waits.output == wanted, "a request that sat out a step got a stale input token")

        script.decode("other")
        waits.computed = BLOCK  # preempted, and its first block is found in the cache
        script.step({"waits": 4}, resumed=["waits"])
        expect(waits.output == [*wanted, BLOCK + 4], "a preempted request got the wrong tokens")

        waits.computed, waits.blocks = 0, [20, 21]
        script.step({"waits": BLOCK + 5}, resumed=["waits"])
        first_slot = script.passes[-1].slot_mapping.flatten()[0].item()
        expect(first_slot == 20 * BLOCK, "a request that is resumed at once keeps its old blocks")
