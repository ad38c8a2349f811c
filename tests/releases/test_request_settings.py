"""No request's settings get HTTP 500, over Intel's plugin. FORGE_TEST_TRAFFIC_SEED draws others."""

import json
import os

import pytest

from tests.support import extremes
from tests.support.extremes import CHOICES, END, LENGTH, A
from tests.support.releases import LATER
from tests.support.traffic import VERSION, pair
from tests.support.verifying import simulate_script

on_both = pytest.mark.parametrize("version", [VERSION, LATER[-1]])
GRAMMAR = {"structured_outputs": {"choice": CHOICES}}
NGRAMS = '--speculative-config={"method":"ngram","num_speculative_tokens":3,"prompt_lookup_min":1}'
# With the names that the refusal must have, or none where there must be an answer.
KNOWN = [
    (GRAMMAR | {"min_tokens": 5}, ()),
    (GRAMMAR | {"ignore_eos": True}, ()),
    (GRAMMAR | {"allowed_token_ids": [999]}, ("structured_outputs", "allowed_token_ids")),
    (GRAMMAR | {"bad_words": ["a", "c"], "n": 2}, ("structured_outputs", "bad_words")),
    ({"allowed_token_ids": [END], "min_tokens": 3}, ("allowed_token_ids", "min_tokens")),
    ({"allowed_token_ids": [A], "bad_words": ["aa"]}, ("allowed_token_ids", "bad_words")),
    ({"repetition_penalty": 1e-50}, ()),
    ({"allowed_token_ids": [1000]}, ("allowed_token_ids",)),
    ({"top_k": 2**64}, ("top_k",)),
    ({"priority": 2**64}, ("priority",)),
    ({"stop": ["\ud800"]}, ("stop",)),
    ({"bad_words": [" "]}, ("bad_words",)),
]


def fault(settings, names, status, answer):
    if status == 200 and not names:
        return next(filter(None, (extremes.fault_in(settings, it) for it in answer)), None)
    if status != 400 or names == ():
        return f"{status}: {answer}"
    if names is None and "no token to go on" in answer:
        is_stuck = extremes.can_get_stuck(settings)
        return None if is_stuck and sum(it in answer for it in settings) > 1 else answer
    is_named = all(it in answer for it in names) if names else any(it in answer for it in settings)
    return None if is_named else f"its settings are not named: {answer}"


def served(kind, version, cases, folder, *flags):
    """The requests with a fault, and whether the engine has lived."""
    requests = [{"max_tokens": LENGTH, "stream": at % 2, **it} for at, (it, _) in enumerate(cases)]
    (file := folder / "requests.json").write_text(json.dumps(requests))
    env = pair(kind, version)
    result = simulate_script(env, "extreme_settings.py", folder / "model", file, *flags)
    answers = zip(cases, result["answers"], strict=True)
    rules = {} if version == VERSION else {extremes.STOPS_ONLY_AT_THE_END: True}
    faults = ((asked, fault(asked | rules, names, *it)) for (asked, names), it in answers)
    return [it for it in faults if it[1]], result["healthy"]


@on_both
@pytest.mark.parametrize("flags", [[], pytest.param([NGRAMS], marks=pytest.mark.every_release)])
def test_each_request_keeps_its_rules_or_is_refused_by_name(version, flags, tmp_path):
    seed = int(os.environ.get("FORGE_TEST_TRAFFIC_SEED", "0"))
    cases = [*KNOWN, *KNOWN, *((it, None) for it in extremes.drawn(seed, 200))]
    assert served("forged", version, cases, tmp_path, *flags) == ([], True)


@pytest.mark.every_release
def test_the_stock_pair_has_such_faults(tmp_path):
    faults, _ = served("stock", VERSION, KNOWN[:6], tmp_path)
    assert faults


@on_both
def test_an_adapter_that_does_not_load_costs_only_its_request(version, tmp_path):
    errors = simulate_script(pair("forged", version), "tiny_adapters.py", tmp_path)
    for name in "missing", "truncated", "too wide":
        assert f"adapter {name!r} cannot be loaded" in errors.pop(name)
    if version != VERSION:  # which applies them
        assert "--enable-lora-embedding-modules" in errors.pop("embeddings")
    assert {*errors.values()} == {None}
