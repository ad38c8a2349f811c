"""`verify --serving` over Intel's real plugin, simulated."""

import os
import re
from dataclasses import asdict
from functools import cache
from unittest import mock

import pytest

from forge_transforms.hpu.verify.interpreter import Interpreter
from forge_transforms.hpu.verify.serving.features import FEATURES, TWIN_FEATURES
from forge_transforms.hpu.verify.traffic import try_features
from tests.support.model import real_model
from tests.support.releases import ROOT
from tests.support.traffic import pair
from tests.support.verifying import PLUGIN_FAULTS, names, verify

WRONG_IN_THE_FIRST_RELEASE = {
    *("presence_penalty", "frequency_penalty", "repetition_penalty"),
    *("bad_words", "bad_words of several tokens", "seed", "sitting out a step"),
    *("logprobs=-1", "prompt_logprobs=-1", "logprob_token_ids", "thinking_token_budget"),
    *("raw_logits", "processed_logits", "processed_logprobs", "logits processors"),
    *("sync: reordered batch", "sync: chunks beside a grammar", "compiled: logit_bias"),
    *("drafts: greedy", "drafts: logprobs", "drafts: sampling", "drafts: penalties"),
    *("drafts: grammars", "add_lora", "embeddings of shared prefixes", "prompt_embeds"),
}
RIGHT_IN_THE_FIRST_RELEASE = {
    *("greedy", "temperature", "top_k", "top_p", "min_p", "logit_bias", "allowed_token_ids"),
    *("min_tokens", "stops", "grammars", "logprobs", "chunked prefill", "prefix caching"),
}


@cache
def verified(name):
    model = ["--model", real_model()] if name == "forged" else []
    return verify(pair(name), "--serving", *model)


def served(name):
    """The exit status, and each feature's check."""
    status, _, checks = verified(name)
    return status, {
        feature.name: checks[f"serving {feature.name}"] for feature in (*FEATURES, *TWIN_FEATURES)
    }


@cache
def served_by_stock():
    """Each feature's check, without the probes: other tests see those fail."""
    env = pair("stock")
    with mock.patch.dict(os.environ, env.variables()):
        checks = try_features(Interpreter(env.python, simulate=True))
    return {check.name.removeprefix("serving "): asdict(check) for check in checks}


def having(result, checks):
    return {name for name, check in checks.items() if check["result"] == result}


def test_the_companion_passes_every_probe_and_replaces_nothing_in_vllm():
    status, facts, checks = verified("forged")
    assert names(checks, "failed", "cannot-run", "warning") == set(), checks
    assert status == 0
    assert names(checks, "passed") >= PLUGIN_FAULTS | {"pair", "model logprobs", "model shutdown"}
    assert facts["platform"] == "vllm_gaudi.platform.HpuPlatform"
    assert {name.split(".")[0] for name in facts["plugin patches"].split()} == {
        "torch",
        "transformers",
    }


def test_on_the_forged_pair_each_feature_is_right_or_refused():
    status, checks = served("forged")
    assert [check for check in checks.values() if check["result"] not in ("right", "refused")] == []
    assert having("refused", checks) == {"prompt_embeds"}
    assert status == 0


@pytest.mark.every_release
def test_the_first_release_is_wrong_in_what_it_was_known_for():
    status, checks = served("0.1.0")
    assert WRONG_IN_THE_FIRST_RELEASE - having("wrong", checks) == set()
    assert RIGHT_IN_THE_FIRST_RELEASE - having("right", checks) == set()
    assert "the engine died" in checks["bad_words"]["detail"]
    assert status == 1


def test_the_stock_pair_is_wrong_in_those_and_more():
    checks = served_by_stock()
    more = {"min_p", "logit_bias", "min_tokens"}
    assert (WRONG_IN_THE_FIRST_RELEASE | more) - having("wrong", checks) == set()
    assert "greedy" in having("right", checks)


def test_the_manuals_table_has_these_results():
    stock, (_, forged) = served_by_stock(), served("forged")
    rows = [f"| `{name}` | {cell(stock[name])} | {cell(forged[name])} |" for name in stock]
    listed = re.findall(r"(?m)^\| `.*", (ROOT / "docs" / "serving.md").read_text())
    assert listed == rows, "the table should be:\n" + "\n".join(rows)


def cell(check):
    return check["result"] + (": the engine dies" if "the engine died" in check["detail"] else "")
