"""The worker's forward probe passes, tells of a model that fails, and disturbs no later request."""

from unittest import mock

from ....verify.probes import NotNeeded, expect
from ....verify.probes._tiny import first_scores, tiny_engine


def probe() -> None:
    from vllm.v1.worker.worker_base import WorkerBase

    if not hasattr(WorkerBase, "probe_forward"):
        raise NotNeeded("vLLM asks its workers for no forward probe")
    engine = tiny_engine("mistral", enable_prefix_caching=False)
    before = first_scores(engine, [5, 6, 7])
    [complaint] = engine.collective_rpc("probe_forward")
    expect(complaint is None, f"a healthy worker says: {complaint}")
    expect(first_scores(engine, [5, 6, 7]) == before, "the probe changes the next answer")
    [model] = engine.apply_model(lambda it: it)
    with mock.patch.object(model, "forward", side_effect=OSError("lost")):
        [complaint] = engine.collective_rpc("probe_forward")
    expect("lost" in str(complaint), "a model that fails is called healthy")
