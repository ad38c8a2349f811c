"""A request goes on where it was, after a step that it sat out and after a preemption."""

from ...verify.probes import expect
from ...verify.probes._scripted import scripted
from ...verify.probes._support import only_if_ported


def probe() -> None:
    only_if_ported()
    with scripted(asynchronous=True) as script:
        script.add("returns", [10, 11])
        script.add("other", [1000])
        returns = script.requests["returns"]
        script.step({"returns": 2, "other": 1})
        script.decode("returns", "other")
        script.decode("other")
        script.decode("returns", "other")
        expect(returns.output == [12, 13, 14], f"after sitting out, it has {returns.output}")

        script.decode("other")
        returns.computed = 0
        script.step({"returns": 5}, resumed=["returns"])
        script.decode("returns")
        expect(returns.output[3:] == [15, 16], f"after a preemption, it has {returns.output}")
