"""The rows of draft tokens write and read the right places of the KV cache."""

from ....verify.probes import expect
from ....verify.probes._scripted import BLOCK, PAD_BLOCK, scripted


def probe() -> None:
    with scripted(asynchronous=False, drafts=True) as script:
        script.add("drafts", range(BLOCK - 1))
        script.add("none", [1000])
        script.step({"drafts": BLOCK - 1, "none": 1})
        script.step({"drafts": 3, "none": 1}, drafts={"drafts": [BLOCK, BLOCK + 1]})
        metadata = script.passes[-1]
        written = (metadata.slot_mapping.flatten() // BLOCK).tolist()
        expect(written[3:6] == [3, PAD_BLOCK, PAD_BLOCK], "padding overwrites a request's cache")
        read = metadata.block_list[metadata.block_groups == 1].tolist()
        expect(read == [1, 2], "a draft token that starts a block does not see that block")

        script.decode("drafts")
        script.step({"none": 2}, drafts={"none": [1003]})
        expect(script.requests["none"].output[2:] == [1003, 1004], "drafts are lost after a wait")

        script.add("padded", [2000])
        script.step({"padded": 3}, drafts={"padded": [-1, -1]})
        expect(script.requests["padded"].output == [2001], "a padded prompt gets wrong tokens")
