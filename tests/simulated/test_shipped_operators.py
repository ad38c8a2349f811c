"""Gaudi has each operator that forge's code runs. The sampler's shapes are few, and warmed up."""

from types import SimpleNamespace

import pytest
import torch
from forge_hpu.simulator.counting import counted

from forge_transforms.hpu.features.caps.runtime.scores import capped
from forge_transforms.hpu.features.experts.runtime.routing import weighed
from forge_transforms.hpu.features.sampling.runtime import draws, groups
from forge_transforms.hpu.features.sampling.runtime.warm_up import warm_up
from forge_transforms.hpu.features.sinks.runtime.decodes import in_one_block
from forge_transforms.hpu.features.windows.runtime.bounds import hidden
from forge_transforms.hpu.runtime import oink
from tests.support import bias_state, releases
from tests.support.bias_cases import NAMED
from tests.support.card_sampler import ROWS, VOCAB_SIZE, run_traffic, warmed_up
from tests.support.gaudi_operators import entry, unknown

GRAPHS_FOR_EACH_LARGE_SIZE = 16  # as docs/sampler.md says


def test_no_graph_is_compiled_after_the_warm_up_even_with_guards_skipped(monkeypatch):
    for module in draws, groups:
        monkeypatch.setattr(module, "FEW_LOGITS", ROWS[-3] * VOCAB_SIZE)
    graphs = []

    def backend(graph, inputs):
        assert not any(isinstance(it, torch.SymInt) for it in inputs)
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    compiled = warmed_up(backend=backend)
    count = len(graphs)
    assert count == 2 * GRAPHS_FOR_EACH_LARGE_SIZE
    with torch.compiler.set_stance(skip_guard_eval_unsafe=True):
        assert run_traffic(compiled, 1000) == run_traffic(warmed_up(), 1000)
        assert len(graphs) == count
        # A size that was not warmed up is compiled, where the plugin's own sampler would fail.
        warm_up(compiled.options, [torch.zeros(3, VOCAB_SIZE, device="hpu")], 1)
    assert len(graphs) > count


def recipes(work):
    """Gaudi compiles each operator that runs eagerly once for each set of shapes."""
    return {(it.name, it.inputs, it.outputs) for it in work.operators}


@pytest.mark.parametrize(("mode", "steps"), [("raw_logprobs", 1000), ("processed_logits", 100)])
def test_no_operator_meets_a_new_shape_and_each_is_known_on_gaudi(mode, steps):
    with counted() as warming:
        it = warmed_up(logprobs_mode=mode)
    with counted() as serving:
        run_traffic(it, steps)
    assert len(serving.operators) > steps
    assert recipes(serving) - recipes(warming) == set()
    assert unknown(map(entry, warming.operators)) == []


@pytest.mark.parametrize("version", ["0.26.0", releases.LATER[-1]])
def test_so_is_each_operator_of_the_bias_kernel_in_vllm(version, tmp_path):
    tree = bias_state.extract(releases.forged(version), tmp_path)
    with counted() as work:
        for case in NAMED.values():
            for through_launcher in False, True:
                bias_state.run(tree, "hpu", case, through_launcher)
    assert len(work.operators) > len(NAMED)
    assert unknown(map(entry, work.operators)) == []


def test_so_is_each_of_the_windows_and_the_norms(monkeypatch):
    monkeypatch.setattr(oink, "is_hpu", lambda: True)
    slots, bounds = torch.arange(4, dtype=torch.int32), torch.ones(2, dtype=torch.int32)
    slots, bounds, *norm = (
        it.to("hpu") for it in (slots, bounds, *torch.ones(2, 1, 4).bfloat16(), torch.ones(4))
    )
    with counted() as work:
        hidden(slots[None], bounds)
        oink.fused_add_rms_norm(*norm, 1e-6)
    assert unknown(map(entry, work.operators)) == []
    assert len(work.operators) > 5


def test_so_is_each_of_the_sinks_the_caps_and_the_experts_weights():
    scores, rows = torch.ones(2, 1).bfloat16().to("hpu"), torch.zeros(2).long().to("hpu")
    with counted() as work:
        in_one_block(scores, scores, rows)
        capped(torch.add, 50.0)(scores, scores)
        weighed(SimpleNamespace(apply_router_weight_on_input=True), scores, rows, scores)
    assert unknown(map(entry, work.operators)) == []
