"""The forged `LogitBiasState` on Gaudi gives the same bits as the stock one under Triton."""

import ast
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import pytest

from forge import syntax
from forge.rewrite.meaning import fingerprint
from forge.rewrite.module import Module
from forge_transforms.hpu.simulator import habana
from forge_transforms.hpu.vllm_fixes import logit_bias
from tests.support import bias_state, releases
from tests.support.bias_cases import INF, NAMED, random_case, same_bits

# Between them they hold every distinct kernel, launcher and launching method.
RELEASES = "0.17.1", "0.24.0", "0.26.0", "0.28.0", "0.30.0", "0.36.0"
SEEDS = range(40)


def running_on(device_type, initializer):
    """In a process of its own: neither Triton's interpreter nor the simulator can be undone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer) as pool:
        yield lambda folder, *how: pool.submit(bias_state.run, folder, device_type, *how).result()


@pytest.fixture(scope="module")
def under_triton():
    yield from running_on("cpu", bias_state.interpret_triton)


@pytest.fixture(scope="module")
def on_gaudi():
    yield from running_on("hpu", habana.install)


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    def extract(wheel):
        return bias_state.extract(wheel, tmp_path_factory.mktemp("tree"))

    return {
        version: SimpleNamespace(
            stock=extract(releases.wheel(version)), forged=extract(releases.forged(version))
        )
        for version in RELEASES
    }


def differing(cases, tree, under_triton, on_gaudi):
    names = []
    for name, case in cases.items():
        wanted = under_triton(tree.stock, case)
        results = [on_gaudi(tree.forged, case, direct) for direct in (False, True)]
        if not all(same_bits(result, wanted) for result in results):
            names.append(name)
    return names


@pytest.mark.parametrize("version", RELEASES)
def test_edge_cases(version, trees, under_triton, on_gaudi):
    assert differing(NAMED, trees[version], under_triton, on_gaudi) == []


@pytest.mark.parametrize("version", RELEASES)
def test_random_batches(version, trees, under_triton, on_gaudi):
    cases = {seed: random_case(1000 * RELEASES.index(version) + seed) for seed in SEEDS}
    assert differing(cases, trees[version], under_triton, on_gaudi) == []


@pytest.mark.parametrize(("version", "steps"), [("0.17.1", 4), ("0.24.0", 3), ("0.36.0", 3)])
def test_min_tokens_3_masks_as_many_steps_as_the_release_does(version, steps, trees, on_gaudi):
    logits = on_gaudi(trees[version].forged, NAMED["min_len boundary"])
    assert (logits == -INF).any(1).tolist() == [True] * steps + [False] * (6 - steps)


@pytest.mark.parametrize("version", RELEASES)
def test_stock_fails_on_gaudi(version, trees, on_gaudi):
    with pytest.raises((RuntimeError, TypeError), match=r"UVA is not available|not subscriptable"):
        on_gaudi(trees[version].stock, NAMED["token 0"])


@pytest.mark.parametrize("version", RELEASES)
def test_other_platforms_get_the_same_as_before(version, trees, under_triton):
    case, tree = NAMED["full tables"], trees[version]
    assert same_bits(under_triton(tree.forged, case), under_triton(tree.stock, case))


def test_every_known_kernel_has_an_oracle(trees):
    path = logit_bias.KERNEL_FILE
    files = [Module(path, (tree.stock / path).read_bytes()) for tree in trees.values()]
    found = {fingerprint(it, f) for it in files for f in syntax.find(it.tree, ast.FunctionDef)}
    kernels, launchers = logit_bias.LOOKAHEAD_BY_KERNEL, logit_bias.RESTORES_BY_LAUNCHER
    assert {*kernels, *launchers, *logit_bias.LAUNCHING_METHODS} <= found
