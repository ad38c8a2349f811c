"""Two new prompts share a forward pass, unless the model has Mamba layers."""

from types import SimpleNamespace

from ....verify.probes import expect
from ....verify.probes._scripted import BLOCK, Script, scripted


def probe() -> None:
    with scripted(asynchronous=False) as script:
        runner = script.runner
        runner.max_prefill_batch_size = 4
        expect(_passes(script, "ab") == 1, "the prompts of a plain model no longer share a batch")

        # By hand, since a ported plugin refuses a hybrid's config.
        runner.num_mamba_like_layers = runner.num_mamba_layers = runner.mamba_chunk_size = 1
        runner.kv_cache_config = SimpleNamespace(kv_cache_groups=[])
        runner.cache_config.mamba_block_size = BLOCK
        runner.use_prefix_caching = False
        expect(_passes(script, "cd") == 2, "a hybrid's prompts share a batch: the engine would end")


def _passes(script: Script, ids: str) -> int:
    for id in ids:
        script.add(id, [5, 6])
    script.passes.clear()
    script.step(dict.fromkeys(ids, 2))
    return len(script.passes)
