"""The row bookkeeping, over a stand-in for the plugin's runner."""

from types import SimpleNamespace

import pytest
import torch

from forge_transforms.hpu.runtime.sampling.plugin_sampler import attach_processors, process_drafts
from tests.support.bias_cases import (
    INF,
    VOCAB_SIZE,
    Params,
    expected_row,
    random_case,
    same_bits,
)
from tests.support.operators import Recorder

PROMPT = [0] * 10
STOPS_LATE = Params(min_tokens=3, all_stop_token_ids=[2])


class Runner:
    def __init__(self, **params):
        self.requests = {}
        processors = SimpleNamespace(non_argmax_invariant=[], argmax_invariant=[])
        self.input_batch = SimpleNamespace(req_ids=list(params), logitsprocs=processors)
        for name, value in params.items():
            self.add(name, value)

    def add(self, name, params, computed=0, outputs=0):
        self.requests[name] = SimpleNamespace(
            sampling_params=params,
            num_prompt_tokens=len(PROMPT),
            output_token_ids=[1] * outputs,
            num_computed_tokens=computed,
        )

    def describe(self, logits, names):
        metadata = SimpleNamespace(
            logitsprocs=self.input_batch.logitsprocs, allowed_token_ids_mask="the plugin's"
        )
        attach_processors(self, metadata, logits, names)
        return metadata

    def process(self, logits, names):
        """What vLLM's sampler does with the processors, at temperature 1."""
        processors = self.describe(logits, names).logitsprocs
        for processor in (*processors.non_argmax_invariant, *processors.argmax_invariant):
            logits = processor.apply(logits)
        return logits


@pytest.mark.parametrize("seed", range(15))
def test_each_row_of_any_padded_subset_gets_its_requests_treatment(seed):
    params = {str(request.slot): request.params for request in random_case(seed).requests}
    runner, names = Runner(**params), list(params)
    for subset in (names, names[::-1], names[1:], names[:1], names):
        logits = torch.randn(8, VOCAB_SIZE, generator=torch.Generator().manual_seed(seed))
        wanted = logits.clone()
        for row, name in zip(wanted, subset, strict=False):
            row.copy_(expected_row(row, params[name], params[name].min_tokens > 0))
        assert same_bits(runner.process(logits, subset), wanted)


@pytest.mark.parametrize("outputs_are_kept", [True, False], ids=["sync", "async"])
def test_min_tokens_masks_exactly_that_many_steps(outputs_are_kept):
    runner, masked = Runner(), []
    for step in range(5):
        computed = len(PROMPT) + step - 1 if step else 0
        runner.add("a", STOPS_LATE, computed, outputs=step * outputs_are_kept)
        masked.append(bool(runner.process(torch.zeros(1, 4), ["a"])[0, 2] == -INF))
    assert masked == [True, True, True, False, False]


@pytest.mark.parametrize(("outputs", "logit"), [(2, -INF), (3, 0)])
def test_tokens_from_before_a_preemption_count(outputs, logit):
    runner = Runner()
    runner.add("a", STOPS_LATE, computed=0, outputs=outputs)
    assert runner.process(torch.zeros(1, 4), ["a"])[0, 2] == logit


def test_a_grammar_that_leaves_only_a_stop_token_wins_over_min_tokens():
    grammar = Params(min_tokens=3, all_stop_token_ids=[2], structured_outputs="a grammar")
    logits = torch.tensor([[-INF, -INF, 1.0], [-INF, 0.0, 1.0], [-INF, -INF, 1.0]])
    result = Runner(a=grammar, b=grammar, c=STOPS_LATE).process(logits, ["a", "b", "c"])
    assert result[:, 2].tolist() == [1.0, -INF, -INF]


def test_min_p_drops_unlikely_tokens_after_the_temperature():
    runner = Runner(half=Params(min_p=0.5), plain=Params(), top=Params(min_p=1.0))
    logits = torch.tensor([0.5, 0.3, 0.2, 1e-30]).log().repeat(3, 1)
    assert not runner.describe(logits, ["half"]).logitsprocs.non_argmax_invariant
    kept = runner.process(logits, ["half", "plain", "top"]).isfinite()
    assert kept.sum(1).tolist() == [2, 4, 1]


def test_plain_rows_cost_no_tensor_work_even_beside_a_biased_request():
    runner = Runner(plain=Params(), biased=Params(logit_bias={1: 5.0}))
    runner.add("long enough", STOPS_LATE, outputs=3)
    logits = torch.zeros(4, 4)
    with Recorder() as recorder:
        metadata = runner.describe(logits, ["plain", "long enough"])
    assert recorder.calls == []
    assert metadata.logitsprocs is runner.input_batch.logitsprocs
    assert metadata.allowed_token_ids_mask is None


def test_nothing_is_uploaded_again_for_the_same_batch():
    runner, logits = Runner(a=Params(logit_bias={1: 5.0})), torch.zeros(2, 4)
    runner.describe(logits, ["a"])
    with Recorder() as recorder:
        assert runner.describe(logits, ["a"]).logitsprocs.non_argmax_invariant
    assert recorder.calls == []


def test_a_request_id_may_come_back_with_other_parameters():
    runner = Runner()
    for token in range(4):
        runner.add("a", Params(logit_bias={token: 5.0}))
        assert runner.process(torch.zeros(1, 4), ["a"]).argmax() == token


def test_the_plugins_own_processors_stay_and_run_after_ours():
    runner = Runner(a=Params(logit_bias={1: 5.0}))
    doubling = SimpleNamespace(apply=lambda logits: logits * 2)
    runner.input_batch.logitsprocs.non_argmax_invariant.append(doubling)
    assert runner.process(torch.zeros(1, 2), ["a"]).tolist() == [[0, 10]]
    assert runner.input_batch.logitsprocs.non_argmax_invariant == [doubling]


def test_ids_outside_the_vocabulary_are_ignored():
    params = Params(logit_bias={9: 1.0, 1: 2.0}, min_tokens=1, all_stop_token_ids=[-1, 4])
    assert Runner(a=params).process(torch.zeros(1, 4), ["a"]).tolist() == [[0, 2, 0, 0]]


def test_draft_rows_count_their_own_positions():
    runner = Runner(late=STOPS_LATE, short=Params(allowed_token_ids=[0]), prefill=STOPS_LATE)
    runner.add("late", STOPS_LATE, outputs=1)
    logits = torch.zeros(8, 4)
    metadata = runner.describe(logits[:2], ["late", "short"])
    process_drafts(runner, metadata, logits, SimpleNamespace(num_draft_tokens=[3, 1]))
    assert (logits == -INF).sum(1).tolist() == [1, 1, 0, 0, 3, 3, 0, 0]
    assert not metadata.logitsprocs.non_argmax_invariant
