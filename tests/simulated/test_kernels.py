"""The stand-ins for Habana's kernels, against plain arithmetic."""

import pytest
import torch
from habana_frameworks.torch.hpex.kernels import (
    FusedSDPA,
    RotaryPosEmbeddingMode,
    apply_rotary_pos_emb,
)
from habana_frameworks.torch.hpex.normalization import FusedRMSNorm
from habana_frameworks.torch.internal import bridge_config
from torch.nn import functional
from torch.testing import assert_close

LENGTH = 5
ATTENTION = {
    "mask": None,
    "dropout": 0.0,
    "is_causal": False,
    "scale": None,
    "softmax_mode": "fast",
    "recompute": True,
    "lengths": None,
    "side": "left",
    "dropout_mask": False,
    "probabilities": False,
    "window": (-1, -1),
    "sinks": None,
}


@pytest.fixture(autouse=True)
def on_the_card():
    with torch.device("hpu"):
        yield


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    torch.compiler.reset()
    compiled = torch.compile(lambda f, *a, **k: f(*a, **k), backend="hpu_backend", fullgraph=True)
    return compiled if request.param == "compiled" else lambda f, *a, **k: f(*a, **k)


def attend(*states, **options):
    return FusedSDPA.apply(*states, *(ATTENTION | options).values())


def states():
    return torch.randn(2, 4, LENGTH, 8), torch.randn(2, 2, LENGTH, 8), torch.randn(2, 2, LENGTH, 3)


def one_by_one(query, key, value, sees, scale=8**-0.5, sinks=None):
    result = torch.zeros(2, 4, LENGTH, 3)
    for row, head, at in torch.cartesian_prod(*map(torch.arange, (2, 4, LENGTH))).tolist():
        if seen := [it for it in range(LENGTH) if sees(row, at, it)]:
            weights = (key[row, head // 2, seen] @ query[row, head, at] * scale).exp()
            total = weights.sum() + (0 if sinks is None else sinks[head].exp())
            result[row, head, at] = weights / total @ value[row, head // 2, seen]
    return result


@pytest.mark.parametrize("has_sinks", [False, True])
@pytest.mark.parametrize(
    ("options", "sees"),
    [
        (dict, lambda row, at, it: True),
        (lambda: {"is_causal": True, "window": (LENGTH, 0)}, lambda row, at, it: it <= at),
        (lambda: {"mask": torch.ones(5, 5).triu().bool()}, lambda row, at, it: it >= at),
        (lambda: {"mask": torch.eye(5).log(), "is_causal": True}, lambda row, at, it: it == at),
        (
            lambda: {"is_causal": True, "lengths": torch.tensor([2, 4]), "side": "right"},
            lambda row, at, it: it <= at and it < (2, 4)[row],
        ),
        (
            lambda: {"is_causal": True, "lengths": torch.tensor([2, 4])},
            lambda row, at, it: (3, 1)[row] <= it <= at,
        ),
    ],
)
def test_fused_attention_honours_its_arguments(options, sees, has_sinks):
    given, sinks = states(), torch.randn(4) if has_sinks else None
    result = attend(*given, scale=0.5, sinks=sinks, **options())
    assert_close(result, one_by_one(*given, sees, 0.5, sinks))


def test_fused_attention_has_defaults_and_drops_out(run):
    given = states()
    assert_close(run(FusedSDPA.apply, *given), one_by_one(*given, lambda *where: True))
    assert not attend(*given, dropout=1.0).any()


@pytest.mark.parametrize(
    "options",
    [
        {"is_causal": True, "window": (2, 0)},
        {"window": (-1, 0)},
        {"dropout_mask": True},
        {"probabilities": True},
        {"softmax_mode": "slow"},
        {"side": "top"},
        {"lengths": torch.tensor([1, 1], device="hpu")},
    ],
)
def test_fused_attention_refuses_what_it_cannot_honour(options):
    with pytest.raises((NotImplementedError, ValueError), match="fused attention"):
        attend(*states(), **options)


def test_a_kernel_takes_no_host_tensor():
    with pytest.raises(RuntimeError, match="HPU device"):
        attend(*states(), mask=torch.zeros(LENGTH, LENGTH, device="cpu"))
    with pytest.raises(NotImplementedError, match="CPU"):
        attend(*(it.cpu() for it in states()))


def test_rms_norm(run):
    x, weight = torch.randn(2, 4), torch.randn(4)
    expected = functional.rms_norm(x, [4], weight, 0.5)
    assert_close(run(FusedRMSNorm.apply, x, weight, 0.5, True, 0, False), expected)


def test_rotary_embedding(run):
    x, zeros, ones = torch.tensor([1, 2, 3, 4]).bfloat16(), torch.zeros(4), torch.ones(4)
    assert_close(run(apply_rotary_pos_emb, x, zeros, ones), torch.tensor([-3.0, -4, 1, 2]))
    pairwise = apply_rotary_pos_emb(x, ones, ones, None, 0, RotaryPosEmbeddingMode.PAIRWISE)
    assert pairwise.tolist() == [-1, 3, -1, 7]
    with pytest.raises(NotImplementedError):
        apply_rotary_pos_emb(x, x, x, torch.tensor([1, 0]))


def routed(outputs, weights):
    """`outputs` is by expert and token. The card holds the experts 1 and 2."""
    first = weights[0, 0] * outputs[2, 0] + weights[0, 1] * outputs[1, 0]
    return torch.stack([first, weights[1, 1] * outputs[2, 1], torch.zeros(4)])


def experts():
    x, weights, gate, up, down = map(torch.randn, [(3, 4), (3, 2), *[(4, 4, 5)] * 2, (4, 5, 4)])
    return (x, torch.tensor([[2, 1], [0, 2], [3, 0]]), weights), gate, up, down


@pytest.mark.parametrize("permuted", [False, True])
@pytest.mark.parametrize("activation", ["silu", "gelu", "relu"])
def test_experts_sum_what_each_token_chose_among_those_on_the_card(permuted, activation):
    (x, chosen, weights), gate, up, down = experts()
    outputs = (getattr(functional, activation)(x @ gate) * (x @ up)) @ down
    held = [[*(w.mT if permuted else w)[1:3]] for w in (torch.cat([gate, up], -1), down)]
    given = x, chosen, weights, *held, permuted
    assert_close(
        torch.ops.hpu.mixture_of_experts(*given, activation, 1, 2), routed(outputs, weights)
    )
    with pytest.raises(RuntimeError, match="no activation"):
        torch.ops.hpu.mixture_of_experts(*given, "gelu_tanh", 1, 2)


@pytest.mark.parametrize(
    ("permuted", "options"), [(True, {}), (False, {"alpha": 0.5, "limit": 1.0, "chunk_size": 8})]
)
def test_experts_with_biases_use_the_activation_of_gpt_oss(run, permuted, options):
    (x, chosen, weights), gate, up, down = experts()
    x, biases = 4 * x, (torch.randn(4, 10), torch.randn(4, 4))
    alpha, limit = options.get("alpha", 1.702), options.get("limit", 7.0)
    gated = (x @ gate + biases[0][:, None, ::2]).clamp(max=limit)
    linear = (x @ up + biases[0][:, None, 1::2]).clamp(-limit, limit)
    outputs = (functional.silu(alpha * gated) / alpha * (linear + 1)) @ down + biases[1][:, None]
    matrices = [w.mT if permuted else w for w in (torch.stack([gate, up], -1).flatten(2), down)]
    held = [[*it[1:3]] for it in (*matrices, *biases)]
    options = {"permuted_weights": permuted, "experts_min": 1, "experts_max": 2, **options}
    operator = torch.ops.hpu.mixture_of_experts.bias_fused_weights
    result = run(operator, x, chosen, weights, *held, **options)
    assert_close(result, routed(outputs, weights), atol=1e-4, rtol=1e-4)


def test_compile_only_mode_lasts_as_long_as_it_is_set():
    with bridge_config.env_setting("PT_COMPILE_ONLY_MODE", True):
        assert bridge_config.get_pt_compile_only_mode() is True
    assert bridge_config.get_pt_compile_only_mode() is False
    with pytest.raises(NotImplementedError, match="PT_OTHER"):
        bridge_config.env_setting("PT_OTHER", True).__enter__()


def test_a_product_can_be_written_wider_than_its_factors(run):
    """The compiler, which lowers it before any device sees it, rounds the product first."""

    def product(left, right):
        return torch.matmul(left, right, out=torch.empty(1, 1, 1, 1))

    factors = torch.tensor([[[[256.0, 1]]]], dtype=torch.bfloat16)
    with torch.inference_mode():
        assert product(factors, factors.mT).item() == 65537
        assert run(product, factors, factors.mT).item() in (65536, 65537)


def write_padded(cache, slots):
    cache.index_copy_(0, slots, cache.index_select(0, slots) + 10)


LIBRARY = torch.library.Library("of_vllm", "DEF")
LIBRARY.define("write(Tensor(a!) cache, Tensor slots) -> ()")
LIBRARY.impl("write", write_padded, "HPU")  # the key of Intel's platform
LIBRARY.impl("write", lambda cache, slots: None, "Meta")


@pytest.mark.parametrize("write", [write_padded, torch.ops.of_vllm.write])
def test_the_padding_index_is_the_last_also_inside_a_custom_operator(run, write):
    cache = torch.arange(4.0)
    run(write, cache, torch.tensor([1, -1]))
    assert cache.tolist() == [0, 11, 2, 13]
    with pytest.raises(RuntimeError, match="HPU device"):
        write(cache, torch.tensor([1], device="cpu"))
    with pytest.raises((IndexError, RuntimeError), match="out of"):
        write(cache, torch.tensor([4]))


def test_the_padding_index_is_no_class_and_some_token(run):
    ids = torch.tensor([1, -1])
    assert run(functional.one_hot, ids, num_classes=2).tolist() == [[0, 1], [0, 0]]
    assert run(functional.embedding, ids, torch.eye(2))[0].tolist() == [0, 1]
