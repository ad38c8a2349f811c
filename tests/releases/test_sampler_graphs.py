"""The sampler's shapes are few, the warm-up has them all, and Gaudi has each of its operators."""

import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks import upstream
from forge_transforms.hpu.features.sampling.runtime.output_rules import Markers
from forge_transforms.hpu.features.sampling.runtime.warm_up import warm_up
from tests.support.releases import ROOT, wheel
from tests.support.sampling import Batch, random_request, sampler

VOCAB_SIZE = 9_001
ROWS = 1, 2, 4, 8
GRAPHS_FOR_EACH_SIZE = 13  # as docs/sampler.md says
TABLE = Path(ROOT, "docs", "operators.md")


class Operators(TorchDispatchMode):
    """Gaudi compiles each operator that runs eagerly once for each set of shapes."""

    def __init__(self):
        super().__init__()
        self.recipes, self.used = set(), set()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        tensors = [it for it in tree_leaves((args, result)) if isinstance(it, torch.Tensor)]
        if not func.is_view:
            self.recipes.add((str(func), *((it.shape, it.dtype) for it in tensors)))
            name = func.overloadpacket.__name__.removesuffix("_")
            values = result if name == "where" else tensors[0]
            self.used.add(
                (name, str(values.dtype).removeprefix("torch.").replace("int64", "int32"))
            )
        return result


@pytest.fixture(autouse=True)
def vllms_sort():
    with upstream.importable(upstream.sources_of(str(wheel("0.26.0")))):
        yield


def warmed_up(**options):
    it = sampler(VOCAB_SIZE, markers=Markers([1], [2], [2]), **options)
    warm_up(it.options, (Ready(np.zeros((rows, VOCAB_SIZE))).clone() for rows in ROWS), 4096)
    return it


def run_traffic(sampler, steps):
    chance, batch, tokens = random.Random(0), Batch(sampler), []
    for step in range(steps):
        for id in "abcdefgh" if step == 0 else chance.sample("abcdefgh", chance.randrange(2)):
            it = random_request(chance, VOCAB_SIZE, longest_prompt=chance.choice([9, 3000]))
            more = [
                {},
                {"logprobs": chance.randrange(21)},
                {"logprob_token_ids": [1, 2]},
                {"structured_outputs": "a grammar"},
                {"thinking_token_budget": 0},
            ]
            batch.add(
                id, replace(it, sampling_params=replace(it.sampling_params, **chance.choice(more)))
            )
        ids = chance.sample("abcdefgh", chance.randint(1, 8))
        rows = min(rows for rows in ROWS if rows >= len(ids))
        grammars = {
            row: np.full(100, -1, np.int32)
            for row, id in enumerate(ids)
            if batch.requests[id].sampling_params.structured_outputs
        }
        logits = np.random.default_rng(step).normal(0, 2, (rows, VOCAB_SIZE))
        tokens += batch.step(ids, Ready(logits), grammars)[0]
    return tokens


class Ready:
    """Logits that the model has made: that is no work of the sampler."""

    def __init__(self, values):
        self.values = values

    def clone(self):
        with torch.utils._python_dispatch._disable_current_modes():
            return torch.tensor(self.values).bfloat16()


def test_no_graph_is_compiled_after_the_warm_up_even_with_guards_skipped():
    graphs = []

    def backend(graph, inputs):
        assert not any(isinstance(it, torch.SymInt) for it in inputs)
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    compiled = warmed_up(backend=backend)
    count = len(graphs)
    assert len(ROWS) * 8 < count <= len(ROWS) * GRAPHS_FOR_EACH_SIZE
    with torch.compiler.set_stance(skip_guard_eval_unsafe=True):
        assert run_traffic(compiled, 1000) == run_traffic(warmed_up(), 1000)
        assert len(graphs) == count
        # A size that was not warmed up is compiled, where the plugin's own sampler would fail.
        warm_up(compiled.options, [torch.zeros(3, VOCAB_SIZE)], 1)
    assert len(graphs) > count


@pytest.mark.parametrize(("mode", "steps"), [("raw_logprobs", 1000), ("processed_logits", 100)])
def test_no_operator_meets_a_new_shape_and_each_is_known_on_gaudi(mode, steps):
    with Operators() as warming:
        it = warmed_up(logprobs_mode=mode)
    with Operators() as serving:
        run_traffic(it, steps)
    assert serving.recipes - warming.recipes == set()

    rows = re.findall(r"(?m)^\| (`.*`) \| ([\w, ]+) \| .+ \|$", TABLE.read_text())
    known = {
        (name, dtype)
        for names, dtypes in rows
        for name in re.findall(r"`(\w+)`", names)
        for dtype in dtypes.split(", ")
    }
    assert sorted(warming.used - known) == []
