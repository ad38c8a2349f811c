"""Each request finds its own token by its place among the ids of an output."""

from ...verify.probes import expect
from ...verify.probes._scripted import scripted
from ...verify.probes._support import only_if_ported


def probe() -> None:
    only_if_ported()
    with scripted(asynchronous=False) as script:
        script.add("slow", range(100, 110))
        script.add("quick", [500])
        script.step({"slow": 5, "quick": 1})
        # The runner now moves the request that decodes ahead of the prompt.
        result = script.step({"slow": 5, "quick": 1})
    tokens = dict(zip(result.req_ids, result.sampled_token_ids, strict=True))
    expect(tokens == {"slow": [110], "quick": [502]}, f"the requests got {tokens}")
