"""In a merged prefill, a chunk that starts inside a block sees only what came before it."""

from ....verify.probes import expect
from ....verify.probes._scripted import scripted


def probe() -> None:
    with scripted(asynchronous=False) as script:
        script.runner.use_merged_prefill = True
        script.add("text", [4, 5, 6])
        script.step({"text": 1})
        script.step({"text": 2})
    # The slots of the past blocks, of which one is filled, then the chunk's two tokens.
    biases = script.passes[-1].attn_bias[0, 0, 0].tolist()
    seen = [at for at, bias in enumerate(biases) if bias == 0]
    expect(seen == [0, len(biases) - 2], "a chunk sees its own later tokens")
