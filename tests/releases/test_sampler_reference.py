"""forge's sampler beside each release's own, on small random cases."""

import random
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import pytest
import torch

from benchmarks import upstream
from benchmarks.contenders import Params, Request, Upstream
from forge_transforms.hpu.features.sampling.runtime import draws, fast_draws, noise
from forge_transforms.hpu.features.sampling.runtime.output_rules import Markers
from tests.support.releases import PINNED, wheel
from tests.support.sampling import VOCAB_SIZE, Batch, draw_many, random_request, request, sampler

CPU = torch.device("cpu")
# Later releases sample only in Triton, and test_bias_oracle.py compares with that.
RELEASES = PINNED[: PINNED.index("0.32.0") + 1]
# One for each way to draw, and a vocabulary that is no multiple of a block.
WIDE = 33_001
SETTINGS = [
    *({"top_k": k} for k in (1, 20, 100, 500, 600)),
    *({"top_p": p} for p in (1.0, 0.95, 0.8, 0.3, 0.2)),
    {"top_k": 20, "top_p": 0.7},
    {"top_k": 50, "top_p": 0.9, "min_p": 0.1},
    {"top_p": 0.95, "min_p": 0.02},
]
each_setting = pytest.mark.parametrize("settings", SETTINGS, ids=str)


@cache
def sources(version):
    return upstream.sources_of(str(wheel(version)))


@pytest.fixture
def version():
    return "0.26.0"


@pytest.fixture(autouse=True)
def reference(version):
    with upstream.importable(sources(version)):
        yield


def processed(requests, logits):
    """What vLLM draws from, by token."""
    vocab_size = logits.shape[1]
    asking = [
        replace(it, sampling_params=replace(it.sampling_params, logprobs=-1)) for it in requests
    ]
    output = Upstream(asking, vocab_size, CPU, "processed_logits").output(logits.clone())
    return output.logprobs_tensors.logprobs


@pytest.mark.parametrize("version", RELEASES)
def test_random_traffic_gets_the_logits_that_vllm_draws_from(version):
    chance = random.Random(version)
    torch.manual_seed(0)
    reporting, fast = Batch(sampler(logprobs_mode="processed_logits")), Batch(sampler())
    for step in range(150):
        for id in "abcdefgh" if step == 0 else chance.sample("abcdefgh", chance.randrange(2)):
            it = random_request(chance)
            fast.add(id, it)
            reporting.add(id, replace(it, sampling_params=replace(it.sampling_params, logprobs=-1)))
        ids = chance.sample("abcdefgh", chance.randint(1, 8))
        logits = 2 * torch.randn(8, VOCAB_SIZE)
        logits[:, :8] += 3

        wanted = processed([reporting.requests[id] for id in ids], logits[: len(ids)])
        _, scores = reporting.step(ids, logits)
        ours = torch.zeros_like(logits).scatter(
            1, torch.tensor(scores.ids[:, 1:]).long(), torch.tensor(scores.values[:, 1:])
        )
        torch.testing.assert_close(ours[: len(ids)], wanted, atol=1e-4, rtol=1e-5)

        wanted = processed([fast.requests[id] for id in ids], logits[: len(ids)])
        for id, token, row in zip(ids, fast.step(ids, logits)[0], wanted, strict=True):
            is_greedy = not fast.requests[id].sampling_params.temperature
            assert token == row.argmax() if is_greedy else row[token].isfinite()


@pytest.mark.parametrize("version", RELEASES)
@pytest.mark.parametrize("mode", ["raw_logprobs", "raw_logits", "processed_logprobs"])
def test_logprobs_and_ranks(version, mode):
    requests = [request(logprobs=5, logit_bias={row: 4.0}) for row in range(4)]
    logits = torch.randn(4, VOCAB_SIZE, generator=torch.Generator().manual_seed(0))
    batch = Batch(sampler(logprobs_mode=mode))
    for id, it in zip("abcd", requests, strict=True):
        batch.add(id, it)
    with torch.compiler.set_stance("force_eager"):
        wanted = Upstream(requests, VOCAB_SIZE, CPU, mode).output(logits.clone()).logprobs_tensors
    for ours, theirs in zip(batch.step("abcd", logits)[1], wanted, strict=False):
        torch.testing.assert_close(torch.tensor(ours), theirs)


@pytest.mark.parametrize("version", ["0.26.0", "0.28.0"])
@pytest.mark.parametrize("end", [[2], [2, 3]])
def test_thinking_ends_where_vllm_ends_it(version, end):
    from vllm.v1.sample.logits_processor import BatchUpdate
    from vllm.v1.sample.thinking_budget_state import ThinkingBudgetStateHolder

    chance, forced = random.Random(0), 0
    config = SimpleNamespace(
        reasoning_start_token_ids=[1],
        reasoning_end_token_ids=end,
        natural_reasoning_end_token_ids=end,
    )
    for _ in range(200):
        prompt = chance.choice([[5], [5, 1], [1, 5, 5], [1, 5, *end]])
        it = request(prompt, thinking_token_budget=chance.randrange(6))
        batch = Batch(sampler(markers=Markers([1], end, end)))
        batch.add("a", it)
        holder, output = ThinkingBudgetStateHolder(config, 1, 0, CPU, False), []
        holder.sync_batch(BatchUpdate(1, (), [(0, it.sampling_params, prompt, output)], ()))
        # The second start comes in the midst of thinking, or after its end.
        starts = {1 if 1 not in prompt else None, chance.choice([None, 2, 3])}
        for step in range(10):
            logits = torch.zeros(1, VOCAB_SIZE)
            logits[0, 1 if step in starts else 5] = 1
            [token], _ = batch.step("a", logits)
            holder.update_state([output], None)
            assert token == holder.apply_to_logits(logits, False, None).argmax(), (it, output)
            output.append(token)
        forced += 2 in output
    assert forced > 100


def is_drawn(params, logits, tokens):
    """Whether each token comes out when all the luck is on its side."""
    known = sampler(len(logits)).requests
    known.add("a", params, [0], [])
    settings = known.settings["a"]
    method = known.options.methods[settings.method]
    knobs = draws.Knobs(*(torch.tensor([[getattr(settings, it)]]) for it in draws.Knobs._fields))
    logits = logits[None] if method.knows_min_p else draws.without_unlikely(logits[None], knobs)
    num_blocks = -(-logits.shape[1] // draws.BLOCK)

    def lucky(token):
        def at(places):
            if not method.knows_min_p:
                places = places % (num_blocks + draws.BLOCK)
                block, within = divmod(token, draws.BLOCK)
                return torch.where((places == block) | (places == num_blocks + within), 1e-30, 1)
            return torch.where(places == token, 1e-30, 1)

        return SimpleNamespace(at=at, ready=())

    return [method.draw(logits, knobs, lucky(token)).item() == token for token in tokens]


@each_setting
@pytest.mark.parametrize("seed", range(3))
def test_the_same_tokens_are_possible(settings, seed):
    logits = (1 + seed) * torch.randn(WIDE, generator=torch.Generator().manual_seed(seed))
    params = Params(temperature=0.8, **settings)
    [possible] = processed([Request(params)], logits[None]).isfinite()
    ranked, count = logits.argsort(descending=True), int(possible.sum())
    # Among thousands, the last one or two are a matter of rounding.
    margin = 2 if count > 1000 else 0
    near = [*range(count - margin - 3, count - margin), *range(count + margin, count + margin + 3)]
    tokens = [int(ranked[at]) for at in (0, count // 2, *near, WIDE - 1) if 0 <= at < WIDE]
    assert is_drawn(params, logits, tokens) == possible[tokens].tolist()


@pytest.mark.parametrize("fast", [fast_draws.METHODS, ()], ids=["fast", "sort"])
@pytest.mark.parametrize("settings", [{"top_k": 2}, {"top_p": 0.5}, {"top_k": 9, "top_p": 0.5}])
def test_tokens_that_tie_are_kept_together(settings, fast):
    logits = torch.tensor([0.3, *[0.1] * 6, 0.06, 0.04]).log()
    tokens = draw_many(Params(temperature=1, **settings), logits, 300, fast_methods=fast)
    assert set(tokens.tolist()) == set(range(7))


def test_a_window_keeps_no_more_ties_than_it_holds():
    tokens = draw_many(Params(temperature=1, top_k=1), torch.zeros(VOCAB_SIZE), 2000)
    assert len(tokens.unique()) == 40


def deviation(tokens, probabilities):
    """Pearson's chi-squared over bins of equal weight, in standard deviations from its mean."""
    ranked = probabilities.argsort(descending=True)
    bins = torch.empty_like(ranked)
    bins[ranked] = (
        ((probabilities[ranked].cumsum(0) - probabilities[ranked]) * 40).long().clamp(max=39)
    )
    expected = len(tokens) * torch.zeros(40).index_add(0, bins, probabilities)
    seen = bins[tokens].bincount(minlength=40)
    freedom = max(int((expected > 0).sum()) - 1, 1)
    return (((seen - expected) ** 2 / expected)[expected > 0].sum() - freedom) / (
        2 * freedom
    ) ** 0.5


def drawn_and_wanted(drawn_with, settings, seeds=range(10)):
    torch.manual_seed(0)
    logits = 1.5 * torch.randn(1500)
    tokens = [draw_many(Params(seed=seed, **drawn_with), logits, 2000) for seed in seeds]
    return torch.cat(tokens), processed([request(**settings)], logits[None])[0].softmax(0)


@each_setting
@pytest.mark.parametrize("seeds", [range(10), [None] * 10], ids=["seeded", "unseeded"])
def test_the_distribution_is_the_same(settings, seeds):
    settings = {"temperature": 0.8, **settings}
    tokens, probabilities = drawn_and_wanted(settings, settings, seeds)
    assert probabilities[tokens].all()
    assert deviation(tokens, probabilities) < 4


@pytest.mark.parametrize("few_logits", [0, draws.FEW_LOGITS], ids=["many", "few"])
def test_so_is_that_of_the_models_own_bfloat16(few_logits, monkeypatch):
    monkeypatch.setattr(draws, "FEW_LOGITS", few_logits)
    torch.manual_seed(0)
    logits = (20 + 1.5 * torch.randn(500)).bfloat16()
    tokens = draw_many(Params(temperature=0.7), logits, 30_000)
    assert deviation(tokens, (logits.float() / 0.7).softmax(0)) < 4


@pytest.mark.parametrize("fault", [{"temperature": 0.85}, {"top_p": 0.93}])
def test_the_statistic_sees_a_small_fault(fault):
    settings = {"temperature": 0.8, "top_p": 0.95}
    assert deviation(*drawn_and_wanted(settings | fault, settings)) > 6


def test_the_noise_is_exponential():
    variates = torch.from_numpy(noise.variates()).double()
    assert (variates.mean(), variates.var()) == pytest.approx((1, 1), abs=1e-4)
