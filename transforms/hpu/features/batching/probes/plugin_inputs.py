"""A request that comes back to the plugin's batch goes on where it was."""

from ....verify.probes import expect
from ....verify.probes._scripted import BLOCK, scripted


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


def probe_computed_again() -> None:
    with scripted(asynchronous=False) as script:
        request = script.add("preempted", range(BLOCK))
        script.step({"preempted": BLOCK})
        script.decode("preempted", steps=3)
        request.computed = BLOCK  # its first block is found in the cache
        script.step({"preempted": 4}, resumed=["preempted"])
    expect(request.output == [*range(BLOCK, BLOCK + 5)], "it gets several tokens at once")


def probe_token_in_flight_at_a_reset() -> None:
    from vllm import SamplingParams
    from vllm.v1.request import Request

    request = Request("reset", [1, 2], SamplingParams(), None)
    if hasattr(request, "async_tokens_to_discard"):
        from vllm_gaudi.v1.core.sched.hpu_async_scheduler import HPUAsyncScheduler

        request.async_tokens_to_discard = 1
        kept, _ = object.__new__(HPUAsyncScheduler)._update_request_with_output(request, [9])
        expect(not kept and not request.async_tokens_to_discard, "it is not counted as dropped")
