"""What the sampler promises beyond vLLM's own, which tests/releases/ compares it with."""

import random
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from benchmarks.contenders import Forged, Params
from forge_transforms.hpu.features.sampling.runtime import custom, groups, noise, seeds
from forge_transforms.hpu.features.sampling.runtime.output_rules import Markers
from forge_transforms.hpu.features.sampling.runtime.sampler import Rows
from forge_transforms.hpu.features.sampling.runtime.steps import logprobs_of
from tests.support import bias_cases
from tests.support.operators import Recorder
from tests.support.sampling import VOCAB_SIZE, Batch, draw_many, random_request, request, sampler

FLAT = torch.zeros(4, VOCAB_SIZE)


@pytest.fixture(autouse=True)
def containers(monkeypatch):
    """vLLM's plain containers, which is all that these tests need of it."""
    outputs = SimpleNamespace(LogprobsLists=lambda *it: it)
    processors = SimpleNamespace(BatchUpdate=SimpleNamespace)
    monkeypatch.setitem(sys.modules, "vllm.v1.outputs", outputs)
    monkeypatch.setitem(sys.modules, "vllm.v1.sample.logits_processor", processors)


def request_with(chance, **params):
    it = random_request(chance)
    return replace(it, sampling_params=replace(it.sampling_params, **params))


def logits_of(it):
    """A model: the logits depend on the output so far."""
    generator = torch.Generator().manual_seed(hash(tuple(it.output_token_ids)) % 2**32)
    return 2 * torch.randn(VOCAB_SIZE, generator=generator)


def alone(it, length):
    batch = Batch(sampler())
    batch.add("a", it)
    for _ in range(length):
        batch.step(["a"], logits_of(batch.requests["a"])[None])
    return batch.requests["a"].output_token_ids


@pytest.mark.parametrize("seed", range(4))
def test_a_seeded_request_gets_its_tokens_whoever_shares_its_batch(seed):
    chance, batch = random.Random(seed), Batch(sampler())
    requests = {id: request_with(chance, seed=7) for id in "abcdefg"}
    for id, it in requests.items():
        batch.add(id, it)
    for _ in range(20):
        ids = chance.sample([*requests, None], chance.randint(1, 8))
        batch.resume(chance.choice(list(requests)))
        logits = [logits_of(batch.requests[id or "a"]) for id in ids]
        batch.step(ids, torch.stack(logits + logits[:1] * chance.randrange(4)))
    for id, it in batch.requests.items():
        assert it.output_token_ids == alone(requests[id], len(it.output_token_ids))


@pytest.mark.parametrize("seed", range(4))
def test_drafts_change_no_token_and_each_token_has_its_logprob(seed):
    chance = random.Random(seed)
    requests = [request_with(chance, seed=7, logprobs=0) for _ in range(4)]
    wanted = [alone(it, 30) for it in requests]
    forged = Forged(requests, VOCAB_SIZE, torch.device("cpu"), sampler().options.fast_methods)
    ids, accepted = forged.batch.req_ids, 0
    for _ in range(6):
        rows = []
        for id, it, tokens in zip(ids, requests, wanted, strict=True):
            coming = tokens[len(it.output_token_ids) :][: 3 if id == "0" else chance.randrange(4)]
            drafts = [token if chance.random() < 0.7 else 1 for token in coming]
            forged.step.scheduled_spec_decode_tokens[id] = drafts
            outputs = [it.output_token_ids + drafts[:ahead] for ahead in range(4)]
            rows += [logits_of(replace(it, output_token_ids=output)) for output in outputs]
        sampled = forged(torch.stack(rows + rows[:4]))
        scored, _, _, starts = logprobs_of(forged.sampling.calls, forged.batch.req_id_to_index)
        for row, it in enumerate(requests):
            tokens = [token for token in sampled[row].tolist() if token >= 0]
            assert scored[starts[row] : starts[row + 1], 0].tolist() == tokens
            it.output_token_ids.extend(tokens)
            forged.batch.num_computed_tokens_cpu[row] += len(tokens)
            accepted += len(tokens) - 1
    assert accepted
    for it, tokens in zip(requests, wanted, strict=True):
        assert it.output_token_ids == tokens[: len(it.output_token_ids)]


@pytest.mark.parametrize("others", [[], [None, "greedy"], ["greedy"] * 5])
def test_noise_that_is_made_ahead_saves_uploads_and_changes_no_token(others, monkeypatch):
    def run():
        batch, uploads = Batch(sampler()), []
        batch.add("greedy", request([1]))
        for seed, id in enumerate("abc"):
            batch.add(id, request([1] * (seed + 1), temperature=1.0, seed=seed))
        monkeypatch.setattr(seeds, "walks", lambda *it: uploads.append(it) or noise.walks(*it))
        for _ in range(40):
            batch.step([*"abc", *others], torch.zeros(4 + len(others), VOCAB_SIZE))
        return [batch.requests[id].output_token_ids for id in "abc"], len(uploads)

    tokens, uploads = run()
    monkeypatch.setattr(groups, "FEW_ROWS", 0)
    assert (uploads, run()) == (4, (tokens, 40))


def test_seeds_and_positions_give_different_tokens():
    runs = [draw_many(Params(temperature=1, seed=seed), FLAT[0], 8) for seed in (0, 1, None)]
    assert len(torch.cat(runs).unique()) > 20


@pytest.mark.parametrize("top_p", [0.95, 0.7, 0.3])
def test_few_rows_and_many_rows_find_the_same_nucleus(top_p):
    params = Params(temperature=1, top_p=top_p)
    logits = torch.randn(VOCAB_SIZE, generator=torch.Generator().manual_seed(0))
    for seed in range(50):
        few, many = (draw_many(replace(params, seed=seed), logits, rows) for rows in (2, 32))
        assert few.tolist() == many[:2].tolist()


@pytest.mark.parametrize("name", [*bias_cases.NAMED, *range(60)])
def test_one_edit_gives_the_bits_of_the_three_bias_stages(name):
    case = bias_cases.NAMED.get(name) or bias_cases.random_case(name)
    before = case.storage().float()[:, : bias_cases.VOCAB_SIZE]
    rows = [(it, position + 1) for it in case.requests for position in it.positions]
    known = {
        str(it.slot): request([0] * it.prompt_length, **vars(it.params)) for it in case.requests
    }
    logits = torch.cat((before, torch.ones(1, bias_cases.VOCAB_SIZE)))
    named = Rows([str(it.slot) for it, _ in rows], np.array([length for _, length in rows]))
    sampler(bias_cases.VOCAB_SIZE)(logits, named, known)
    for row, (it, length) in enumerate(rows):
        too_short = length - it.prompt_length < it.params.min_tokens
        wanted = bias_cases.expected_row(before[row], it.params, too_short)
        assert bias_cases.same_bits(logits[row], wanted)
    assert logits[-1].eq(1).all()  # the padding


def test_an_id_may_come_back_as_another_request():
    forged = Forged([request(logit_bias={5: 9})], VOCAB_SIZE, torch.device("cpu"), ())
    assert forged(FLAT.clone())[0] == 5
    forged.requests["0"] = request(logit_bias={6: 9})
    forged.renew(0)
    assert forged(FLAT.clone())[0] == 6


def test_a_plain_batch_only_takes_the_best_even_beside_a_biased_request():
    batch = Batch(sampler())
    batch.add("biased", request(logit_bias={5: 9}))
    batch.add("plain", request())
    batch.step(["biased"], FLAT)
    with Recorder() as recorder:
        batch.step(["plain"], FLAT)
    assert set(recorder.names) - {"clone", "to", "numpy"} == {"argmax", "int"}


def test_a_changed_batch_writes_only_the_new_request():
    batch = Batch(sampler())
    for id in "abcde":
        batch.add(id, request(logit_bias={ord(id): 9}))
    batch.step("abcd", FLAT)
    with Recorder() as unchanged:
        batch.step("abcd", FLAT)
    with Recorder() as changed:
        assert batch.step("dbea", FLAT)[0] == list(b"dbea")
    assert "index_select" not in unchanged.names
    assert [shapes[2] for name, shapes in changed.calls if name == "index_copy_"] == [(1, 128)] * 2


def test_a_row_that_needs_the_whole_vocabulary_is_drawn_apart():
    batch = Batch(sampler(20_000))
    for id in "abcd":
        batch.add(id, request(temperature=1, top_k=0 if id == "c" else 20))
    with Recorder() as recorder:
        batch.step("abcd", torch.zeros(4, 20_000))
    softmaxed = [shapes[0] for name, shapes in recorder.calls if name == "softmax"]
    assert softmaxed == [(4, 40)]
    assert [shapes[0] for name, shapes in recorder.calls if name == "addcmul"] == [(1, 20_000)]


def test_a_temperature_alone_takes_five_operators_and_no_upload():
    batch = Batch(sampler())
    for id in "abcd":
        batch.add(id, request(temperature=0.7))
    batch.step("abcd", FLAT)
    with Recorder() as recorder:
        batch.step("abcd", FLAT)
    operators = ["exponential_", "log_", "addcmul", "argmax", "int"]
    assert recorder.names == ["clone", "numel", "empty", *operators, "to", "numpy"]


def test_a_long_output_outgrows_its_table():
    batch = Batch(sampler())
    batch.add("a", request(presence_penalty=1))
    assert len({batch.step("a", FLAT)[0][0] for _ in range(140)}) == 140


def test_ids_outside_the_vocabulary_are_ignored():
    outside = [-1, VOCAB_SIZE]
    params = {
        "allowed_token_ids": [3, 4, *outside],
        "logit_bias": dict.fromkeys([4, *outside], 1.0),
        "bad_words_token_ids": [[VOCAB_SIZE]],
        "all_stop_token_ids": set(outside),
    }
    assert alone(request([1, *outside], min_tokens=1, repetition_penalty=2, **params), 1)[0] in (
        3,
        4,
    )


@pytest.mark.parametrize("draw", [{}, {"top_k": 5}, {"top_p": 0.95}])
def test_a_request_that_masks_every_token_still_gets_one(draw):
    params = Params(temperature=1, allowed_token_ids=[3], bad_words_token_ids=[[3]], **draw)
    assert 0 <= draw_many(params, torch.zeros(10_001), 1) < 10_001


@pytest.mark.parametrize(("allowed", "token"), [([31], 31), ([31, 40], 40)])
def test_a_grammar_that_leaves_only_a_stop_token_wins_over_min_tokens(allowed, token):
    batch = Batch(sampler())
    batch.add("a", request(min_tokens=3, all_stop_token_ids={31}, structured_outputs="a grammar"))
    bits = np.packbits(np.isin(np.arange(64), allowed), bitorder="little").view(np.int32)
    assert batch.step([None, "a"], FLAT, {1: bits})[0] == [0, token]


def test_chosen_logprobs_do_not_replace_the_best_of_another_request():
    batch, logits = Batch(sampler(logprobs_mode="raw_logits")), torch.arange(300.0).repeat(2, 1)
    batch.add("a", request(logprob_token_ids=[7, 5]))
    batch.add("b", request(logprobs=-1))
    _, scores = batch.step("ab", logits)
    assert scores.ids[0, :3].tolist() == scores.values[0, :3].tolist() == [299, 7, 5]
    assert scores.ids[1].tolist() == [299, *range(299, -1, -1)]


def test_thinking_ends_with_the_whole_phrase_or_by_itself():
    def output(tokens, **bias):
        batch = Batch(sampler(markers=Markers([1], [7, 8, 9], [9])))
        batch.add("a", request([1, 4], tokens, thinking_token_budget=3, logit_bias={4: 1}))
        return [batch.step("a", FLAT)[0][0] for _ in range(6)]

    assert output([]) == [4, 4, 7, 8, 9, 4]
    assert output([9]) == [4] * 6


@pytest.mark.parametrize(("restarts", "wanted"), [(False, [4, 9, 4, 4]), (True, [4, 4, 4, 9])])
def test_a_second_start_renews_the_budget_only_where_the_release_says_so(restarts, wanted):
    batch = Batch(sampler(markers=Markers([1], [9], [9], restarts)))
    batch.add("a", request([1, 4], [1], thinking_token_budget=3, logit_bias={4: 1}))
    assert [batch.step("a", FLAT)[0][0] for _ in range(4)] == wanted


class Counter:
    """Leads to the number of its calls for a request, plus the length of that one's output."""

    def __init__(self, config, device, is_pin_memory):
        assert config.scheduler_config.max_num_seqs == 1

    def is_argmax_invariant(self):
        return False

    def update_state(self, update):
        for _, _, _, self.output in update.added if update else ():
            self.calls = 0

    def apply(self, logits):
        self.calls += 1
        return logits + (torch.arange(VOCAB_SIZE) == self.calls + len(self.output))


def test_a_custom_processor_follows_its_request_and_is_used_again():
    config = SimpleNamespace(scheduler_config=SimpleNamespace(max_num_seqs=8))
    pool = custom.Pool([Counter], config, torch.device("cpu"))
    batch = Batch(sampler(processors=pool))
    for id in "ab":
        batch.add(id, request())
    assert [batch.step(ids, FLAT)[0] for ids in ("a", "b", "ba", "a")] == [[1], [1], [3, 3], [5]]
    batch.add("a", request())
    assert len(pool.idle) == 1
    assert (batch.step("ab", FLAT)[0], pool.idle) == ([1, 5], [])
