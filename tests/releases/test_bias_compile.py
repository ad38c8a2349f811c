"""The kernel compiles whole on the static-shape backend, and only new shapes compile again."""

import numpy as np
import pytest
import torch

from forge_transforms.hpu.runtime.sampling.state_tables import Tables, TimedPlan, Usage
from forge_transforms.hpu.simulator.compiler import static_backend
from tests.support.bias_cases import INF, same_bits

ROWS, VOCAB_SIZE = 8, 300


class CountingBackend:
    def __init__(self):
        self.graphs = 0

    def __call__(self, graph, inputs):
        self.graphs += 1
        return static_backend(graph, inputs)


@pytest.fixture
def backend():
    torch.compiler.reset()
    return CountingBackend()


def random_logits(random, dtype=torch.float32):
    logits = torch.tensor(random.normal(size=(ROWS, VOCAB_SIZE))).to(dtype)
    logits[random.integers(ROWS), 1:] = -INF
    return logits


def random_tables(random):
    def counts(most):
        return torch.tensor(random.integers(0, most + 1, ROWS), dtype=torch.int32)

    def ids():
        rows = [random.permutation(VOCAB_SIZE)[:128] for _ in range(ROWS)]
        return torch.tensor(np.stack(rows), dtype=torch.int32)

    bias = torch.tensor(random.normal(size=(ROWS, 128)), dtype=torch.float32)
    return Tables(
        counts(2), ids(), counts(64), ids(), bias, counts(9), counts(16), ids(), counts(1)
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("rows_known", [True, False])
def test_planning_and_applying_are_one_graph_for_all_values(backend, rows_known, dtype):
    def step(logits, tables, usage, slots, pos):
        TimedPlan(tables, usage, slots, VOCAB_SIZE, lookahead=1).apply(logits, pos)

    compiled = torch.compile(step, backend=backend, fullgraph=True)
    random = np.random.default_rng(0)
    for _ in range(6):
        rows = [torch.tensor(random.integers(0, ROWS, 4)) if rows_known else None for _ in "ab"]
        slots, pos = torch.tensor(random.permutation(ROWS)), torch.tensor(random.permutation(ROWS))
        arguments = random_tables(random), Usage(16, 64, 16, *rows), slots, pos
        original = random_logits(random, dtype)
        eager, result = original.clone(), original.clone()
        step(eager, *arguments)
        compiled(result, *arguments)
        assert same_bits(result, eager)
        assert not same_bits(result, original)
    assert backend.graphs == 1
