"""Edit a real release as upstream might, and plan a build of the result."""

import gc
from dataclasses import dataclass, replace
from functools import cache

from forge import Status
from forge.plan import make_plan
from forge.sources.wheel import read_wheel
from forge.tree import File
from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules.releases import NEWEST
from tests.support.environments import stock_plugin
from tests.support.releases import wheel

BUFFERS = "vllm/v1/worker/gpu/buffer_utils.py"
BIAS = "vllm/v1/worker/gpu/sample/logit_bias.py"
COUNT = "vllm/v1/sample/ops/logprobs.py"
SAMPLER = "vllm/v1/sample/sampler.py"
POOL = "vllm/v1/core/block_pool.py"
OINK = "vllm/kernels/oink_ops.py"
SANITIZE = "vllm/model_executor/model_loader/reload/sanitize.py"
ROW = "vllm/lora/layers/row_parallel_linear.py"
MEMORY = "vllm/utils/mem_utils.py"
MODEL = "vllm/config/model.py"
PARALLEL = "vllm/config/parallel.py"
GRANITE = "vllm/model_executor/models/granitemoehybrid.py"
HF3FS = "vllm/distributed/kv_transfer/kv_connector/v1/hf3fs/"
MOCK, CONNECTOR = f"{HF3FS}utils/hf3fs_mock_client.py", f"{HF3FS}hf3fs_connector.py"
PATCHES = "vllm_gaudi/patches.py"
RUNNER = "vllm_gaudi/v1/worker/hpu_model_runner.py"
WORKER = "vllm_gaudi/v1/worker/hpu_worker.py"
WRAPPERS = "vllm_gaudi/lora/layers/hpu_row_parallel_linear.py"
PLUGIN_OPS = "vllm_gaudi/extension/ops.py"
END = None
"""In place of the old text: the new one goes to the end of the file, which may be new."""


@dataclass(frozen=True)
class Case:
    name: str
    id: str
    edits: tuple
    """Three to an edit: a path, a text that is replaced wherever it stands, and the new one."""
    stops: str = ""
    """A part of the report that stops the build."""
    mended: str = ""
    """Or a part of the code that the build writes. With neither, the edit is harmless."""
    version: str = "0.26.0"


def case(name, id, *edits, **result):
    return Case(name, id, edits, **result)


@cache
def _release(version):
    return read_wheel(wheel(version), TARGET.distribution)


@cache
def _plugin():
    return read_wheel(stock_plugin(), TARGET.companion)


def _edited(tree, edits):
    return _with_sources(tree, _edits_of(tree, edits))


def _edits_of(tree, edits):
    sources = {}
    for path, old, new in zip(edits[::3], edits[1::3], edits[2::3], strict=True):
        if path.partition("/")[0] == tree.name.replace("-", "_"):
            text = sources.get(path, tree.sources.get(path, b"")).decode()
            assert old is END or old in text, (path, old)
            sources[path] = (f"{text}\n{new}\n" if old is END else text.replace(old, new)).encode()
            compile(sources[path], path, "exec")
    return sources


def _with_sources(tree, sources):
    files = {path: File.of(data) for path, data in sources.items()}
    return replace(tree, sources={**tree.sources, **sources}, files={**tree.files, **files})


def _make_plan(main, plugin, chosen):
    """Without the collector, as the command runs: it would take most of the time."""
    gc.disable()
    try:
        return make_plan(TARGET, main, plugin, chosen, "gaudi")
    finally:
        gc.enable()


def whole_plan(version, change, skip=()):
    """Of the pair with every other transform. `change` gives a tree's new sources."""
    main, plugin = (_with_sources(tree, change(tree)) for tree in (_release(version), _plugin()))
    return _make_plan(main, plugin, [it.id for it in TARGET.transforms if it.id not in skip])


def plan_of_all(cases):
    """A whole build takes seconds, so cases that do not touch each other share one."""
    edits = [part for case in cases for part in case.edits]
    return whole_plan(NEWEST, lambda tree: _edits_of(tree, edits))


def _plan(id, version, edits):
    with_plugin = id == "pair" or id.startswith("plugin-")
    plugin = _edited(_plugin(), edits) if with_plugin else None
    chosen = [] if id == "pair" else [id, *TARGET.transform(id).requires]
    if id == "plugin-retire-patches":
        chosen += ["free-blocks", "batched-count", "layer-counts"]
    return _make_plan(_edited(_release(version), edits), plugin, chosen)


@cache
def _stock_statuses(id, version):
    return [outcome.status for outcome in _plan(id, version, ()).outcomes]


def assert_right(case):
    plan = _plan(case.id, case.version, case.edits)
    drift = [f"{d.expected}; {d.found}" for outcome in plan.outcomes for d in outcome.drift]
    report = "\n".join(drift + [f"{m.missing} {m.problem}" for m in plan.mismatches if m.is_fatal])
    assert plan.is_sound != bool(case.stops), report
    if case.stops:
        assert case.stops in report
    elif case.mended:
        written = b"".join(data for part in plan.parts for data in part.changes.values())
        assert case.mended in written.decode()
        assert Status.APPLIED in (outcome.status for outcome in plan.outcomes)
    else:
        assert [o.status for o in plan.outcomes] == _stock_statuses(case.id, case.version)
