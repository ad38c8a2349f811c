"""The judge of `verify --serving` accepts a right engine's answers, and rejects wrong ones."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import pytest

from forge_transforms.hpu.verify.serving import drawing, logprobs, scores
from forge_transforms.hpu.verify.serving.chance import Pool
from forge_transforms.hpu.verify.serving.discovery import tables
from forge_transforms.hpu.verify.serving.engines import _SHARED, ENGINES
from forge_transforms.hpu.verify.serving.features import FEATURES, TWIN_FEATURES
from forge_transforms.hpu.verify.serving.judge import Judge
from forge_transforms.hpu.verify.serving.outcome import conclude
from forge_transforms.hpu.verify.serving.scores import Bounds
from forge_transforms.hpu.verify.serving.traffic import (
    Answer,
    Completion,
    Died,
    Refused,
    Request,
    Verdict,
    Wrong,
)
from forge_transforms.hpu.verify.serving.vocabulary import (
    COMMON,
    FLAT,
    SIZE,
    THINK_END,
    THINK_START,
)
from tests.support import toy_engine
from tests.support.releases import ROOT
from tests.support.toy_engine import MODEL

FEATURE = {feature.name: feature for feature in FEATURES}
PROMPT = list(COMMON[:4])
OWN_NAMES = [
    *("temperature", "top_k", "top_p", "min_p", "n", "logprobs", "thinking_token_budget"),
    *("presence_penalty", "frequency_penalty", "repetition_penalty"),
    *("bad_words", "logit_bias", "allowed_token_ids", "min_tokens"),
]
PARAMETERS = {
    **{name: [name] for name in OWN_NAMES},
    "bad_words of several tokens": ["bad_words"],
    "stops": ["stop", "stop_token_ids"],
    "grammars": ["pattern", "choice"],
    "sync: logits processors": ["echo", "rota"],
    "add_lora": ["adapter"],
}


def judge(engine="async"):
    return Judge(MODEL, ENGINES[engine])


def outcome(feature, run):
    check = conclude(FEATURE[feature], run, judge())
    return check["result"], check["detail"]


def greedy(**params):
    return Request(PROMPT, {"temperature": 0, "max_tokens": 5, **params})


@pytest.mark.parametrize("feature", PARAMETERS)
def test_a_features_traffic_tells_a_right_engine_from_one_that_ignores_it(feature):
    result, detail = outcome(feature, toy_engine.run)
    assert result == "right", detail
    for name in PARAMETERS[feature]:
        assert outcome(feature, partial(toy_engine.run, ignoring=[name]))[0] == "wrong", name


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda one: one.tokens.__setitem__(2, 0), "output 2: greedy token 0 lies below"),
        (lambda one: one.tokens.__setitem__(2, -1), "not all tokens"),
        (lambda one: (one.tokens.pop(), one.logprobs.pop()), "ended early"),
        (lambda one: one.logprobs.pop(), "4 entries of logprobs for 5 tokens"),
        (lambda one: one.logprobs.reverse(), "output 0: .*logprob"),
        (lambda one: setattr(one, "finish_reason", "stop"), "ended with"),
        (lambda one: setattr(one, "text", "other"), "ended with"),
    ],
)
def test_a_spoilt_completion(spoil, fault):
    request = greedy(logprobs=2)
    answer = toy_engine.answer(request)
    judge().check(request, answer)
    spoil(answer.completions[0])
    with pytest.raises(Wrong, match=fault):
        judge().check(request, answer)


def test_only_an_aborted_request_may_be_unfinished():
    answer = toy_engine.answer(greedy())
    with pytest.raises(Wrong, match="should end after 3"):
        judge().check(greedy(max_tokens=3), answer)
    answer.completions[0].finish_reason = None
    judge().check(greedy(max_tokens=9), replace(answer, aborted=True))
    with pytest.raises(Wrong, match="ended early"):
        judge().check(greedy(max_tokens=9), answer)


@pytest.mark.parametrize(
    ("entries", "fault"),
    [
        ({5: (0, 996), 1: (9, 1)}, "not of 5 and the top 3"),
        ({5: (0, 996), 1: (9.5, 1), 2: (8, 2), 3: (7, 3)}, "token 1 is 9.50"),
        ({5: (float("nan"), 996), 1: (9, 1), 2: (8, 2), 3: (7, 3)}, "token 5 is nan"),
        ({5: (0, 4), 1: (9, 1), 2: (8, 2), 3: (7, 3)}, "has rank 4"),
        ({5: (0, 996), 1: (9, 2), 2: (8, 1), 3: (7, 3)}, "not ranked in order"),
        ({5: (0, 996), 1: (9, 1), 2: (8, 2), 4: (6, 3)}, "lack token 3"),
    ],
)
def test_spoilt_logprobs(entries, fault):
    bounds = Bounds.around(np.array([0, 9, 8, 7, 6] + [0.0] * (SIZE - 5)))
    logprobs.check_top({5: (0, 996), 1: (9.2, 1), 2: (8, 2), 3: (6.8, 3)}, bounds, 5, 3)
    with pytest.raises(Wrong, match=fault):
        logprobs.check_top(entries, bounds, 5, 3)


def test_named_logprobs_are_those_of_the_token_and_the_named_alone():
    bounds = Bounds.around(np.zeros(SIZE))
    logprobs.check_named({5: (0, 1), 7: (0, 1)}, bounds, 5, [7])
    for entries in ({5: (0, 1)}, {5: (0, 1), 7: (0, 1), 8: (0, 1)}, {5: (0, 1), 7: (1, 1)}):
        with pytest.raises(Wrong):
            logprobs.check_named(entries, bounds, 5, [7])


@pytest.mark.parametrize("engine", ["async", "sync", "uncached", "lora"])
def test_each_logprobs_mode_is_told_from_the_others(engine):
    token, row = COMMON[9], MODEL.logits(PROMPT, None)[-1]
    request = greedy(max_tokens=1, logprobs=0, allowed_token_ids=[token], logit_bias={token: 50})
    rank = int((row >= row[token]).sum())
    entries = {
        "raw_logits": (row[token], rank),
        "raw_logprobs": (row[token] - np.logaddexp.reduce(row), rank),
        "processed_logits": (row[token] + 50, 1),
        "processed_logprobs": (0.0, 1),
    }
    answers = {
        mode: Answer({0: Completion([token], "j", "length", None, [{token: entry}])})
        for mode, entry in entries.items()
    }
    judge(engine).check(request, answers.pop(ENGINES[engine].logprobs_mode))
    for answer in answers.values():
        with pytest.raises(Wrong, match="logprob of token"):
            judge(engine).check(request, answer)


def test_prompt_logprobs():
    request, rows = greedy(prompt_logprobs=1), MODEL.logits(PROMPT, None)
    rows -= np.logaddexp.reduce(rows, axis=1, keepdims=True)
    right = [None, *(toy_engine.top(rows[i], token, 1) for i, token in enumerate(PROMPT[1:]))]
    answer = toy_engine.answer(request)
    judge().check(request, replace(answer, prompt_logprobs=right))
    for wrong in (None, right[:-1], [*right, *right[1:]], [None, *right[:0:-1]]):
        with pytest.raises(Wrong, match="prompt"):
            judge().check(request, replace(answer, prompt_logprobs=wrong))


@pytest.mark.parametrize("limit", [{"top_k": 2}, {"top_p": 0.7}, {"min_p": 0.37}])
def test_near_ties_with_the_last_kept_token_may_go_either_way(limit):
    logits = np.array([12, 11, 11, 10.9, 7] + [0.0] * (SIZE - 5))
    bounds = scores.processed(Bounds.around(logits), Request(PROMPT, limit), [])
    assert np.flatnonzero(np.isfinite(bounds.high)).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(np.isfinite(bounds.low)).tolist() == [0]


def test_completions_that_share_their_noise():
    request = Request(PROMPT, {"temperature": 2, "max_tokens": 12, "n": 2, "ignore_eos": True})
    first = toy_engine.answer(request).completions[0]
    with pytest.raises(Wrong, match="drew the same tokens"):
        judge().check(request, Answer({0: first, 1: first}))


def test_noise_that_is_the_same_in_each_step():
    pool = Pool()
    for step in range(60):
        pool.add_draw(np.full(SIZE, -np.log(SIZE)), 7, [7] * step, 1.0)
    assert "repeated tokens come too often" in next(pool.faults())


def test_a_seed_is_excused_rare_near_ties_unless_its_logits_are_exact():
    same, late, early = (Answer({0: Completion([1] * n + [2] * (20 - n))}) for n in (20, 15, 0))
    tolerant = judge()
    for alone in [same] * 8 + [late] * 2:
        tolerant.check_replay(greedy(), same, alone)
    assert list(tolerant.pool.faults()) == []
    strict = judge()
    for _ in range(10):
        strict.check_replay(greedy(), same, early)
    assert "other tokens alone" in next(strict.pool.faults())
    with pytest.raises(Wrong, match="alone"):
        judge().check_replay(greedy(allowed_token_ids=FLAT), same, late)


def test_embeddings():
    right = MODEL.embedding(PROMPT)
    judge("embedder").check(Request(PROMPT), Answer(embedding=list(right)))
    for wrong in (None, list(2 * right), list(MODEL.embedding(PROMPT[1:])), list(right * np.nan)):
        with pytest.raises(Wrong, match="embedding"):
            judge("embedder").check(Request(PROMPT), Answer(embedding=wrong))


def ending(error):
    def run(wave, judge):
        raise error

    return run


def answering(**fields):
    return lambda wave, judge: [Verdict(wave.requests[0], Answer(**fields), None)]


@pytest.mark.parametrize(
    ("feature", "run", "result"),
    [
        ("top_k", ending(Died("IndexError", "")), "wrong"),
        ("top_k", ending(Died("RuntimeError", "Device acquire failed")), "cannot-run"),
        ("top_k", answering(refusal="no top_k"), "wrong"),
        ("prompt_embeds", answering(refusal="no prompt_embeds on Gaudi"), "refused"),
        ("prompt_embeds", answering(refusal="bad input"), "wrong"),
        ("prompt_embeds", ending(Refused("drop --enable-prompt-embeds", "")), "refused"),
        ("prompt_embeds", ending(Died("prompt_embeds is None", "")), "wrong"),
        ("preemption", answering(events={"preempted"}), "right"),
        ("preemption", answering(events={"chunked"}), "cannot-run"),
    ],
)
def test_a_features_result(feature, run, result):
    assert outcome(feature, run)[0] == result


def test_random_traffic_follows_its_seed_and_suits_its_engine():
    first, again, other = (drawing.wave(Random(n), ENGINES["ngram"], 60) for n in (1, 1, 2))
    assert first == again != other
    used = {name for request in first.requests + other.requests for name in request.params}
    assert used >= {"top_k", "seed", "bad_words", "logprobs"}
    assert not used & {"min_p", "logit_bias", "extra_args"}


def test_the_judge_imports_neither_forge_nor_its_sampler():
    for path in Path(scores.__file__).parent.glob("*.py"):
        imports = re.findall(r"(?m)^\s*(?:from|import) (\S+)", path.read_text())
        assert [name for name in imports if re.search(r"forge|^\.\.(?!probes)", name)] == [], path


def test_the_manual_lists_each_feature():
    page = (ROOT / "docs" / "serving.md").read_text()
    assert re.findall(r"(?m)^\| `(.*?)`", page) == [*FEATURE, *(it.name for it in TWIN_FEATURES)]


@pytest.mark.parametrize(("restarts", "thoughts"), [(False, 2), (True, 5)])
def test_a_second_start_of_thinking_is_judged_as_the_release_counts(restarts, thoughts):
    prompt = [*THINK_START, COMMON[0], *THINK_START, COMMON[0]]
    request = Request(prompt, {"thinking_token_budget": 5}, restarts_thinking=restarts)
    outputs = ([*THINK_START, *COMMON[:count]] for count in range(thoughts + 1))
    forced = [scores.forced_token(request, output) for output in outputs]
    assert forced == [*[None] * thoughts, THINK_END[0]]


def test_no_folders_traffic_hides_anothers():
    assert len(FEATURE) == len(FEATURES)
    names = [name for table in (_SHARED, *tables("ENGINES")) for name in table]
    assert names == list(ENGINES)
