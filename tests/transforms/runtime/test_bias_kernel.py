import numpy as np
import pytest
import torch

from benchmarks.upstream_bias import TABLE_NAMES
from forge_transforms.hpu.runtime.sampling import buffers
from forge_transforms.hpu.runtime.sampling.logit_bias import apply_state, apply_tables
from forge_transforms.hpu.runtime.sampling.shapes import row_index
from tests.support.bias_cases import (
    INF,
    NAMED,
    NUM_SLOTS,
    VOCAB_SIZE,
    Case,
    Params,
    Request,
    expected_row,
    random_case,
    same_bits,
)
from tests.support.operators import Recorder

CASES = NAMED | {f"seed {seed}": random_case(seed) for seed in range(25)}


class Table:
    def __init__(self, host, device):
        self.np, self.gpu = host, device


class State:
    """The tables of vLLM's `LogitBiasState`."""

    def __init__(self, *requests):
        widths = {"allowed_token_ids": 1024, "logit_bias_token_ids": 1024, "stop_token_ids": 128}
        for name in (*TABLE_NAMES, "restore_when_all_masked"):
            shape = (NUM_SLOTS, widths[name]) if name in widths else NUM_SLOTS
            is_bias = name == "logit_bias"
            array = np.zeros((NUM_SLOTS, 1024), "f4") if is_bias else np.zeros(shape, "i4")
            setattr(self, name, Table(array, torch.from_numpy(array)))
        for request in requests:
            self.add(request)

    def add(self, request):
        slot, params = request.slot, request.params
        allowed, bias = params.allowed_token_ids or [], params.logit_bias or {}
        stops = params.all_stop_token_ids if params.min_tokens else []
        for table, values in [
            (self.allowed_token_ids, allowed),
            (self.logit_bias_token_ids, list(bias)),
            (self.logit_bias, list(bias.values())),
            (self.stop_token_ids, stops),
        ]:
            table.np[slot, : len(values)] = values
            buffers.writes[table] = buffers.writes_applied(table) + bool(values)
        self.num_allowed_token_ids.np[slot] = len(allowed)
        self.num_logit_bias.np[slot] = len(bias)
        self.num_stop_token_ids.np[slot] = len(stops)
        self.min_lens.np[slot] = request.prompt_length + params.min_tokens
        self.restore_when_all_masked.np[slot] = bool(stops and params.structured_outputs)


def through_state(state, case, logits, lookahead=1):
    host_slots = np.array([request.slot for request in case.requests], np.int32)
    slots, positions = case.row_slots, case.positions
    with Recorder() as recorder:
        apply_state(state, logits, slots, host_slots, positions, lookahead=lookahead)
    return recorder


def through_tables(state, case, logits, lookahead):
    tables = [getattr(state, name).gpu for name in TABLE_NAMES]
    restore = state.restore_when_all_masked.gpu
    apply_tables(
        logits, case.row_slots, case.positions, *tables, restore=restore, lookahead=lookahead
    )


def expected(case, lookahead=1):
    storage = case.storage()
    rows = [(request, pos) for request in case.requests for pos in request.positions]
    for row, (request, pos) in zip(storage[:, :VOCAB_SIZE], rows, strict=True):
        wanted = request.params.min_tokens
        too_short = wanted and pos + lookahead < request.prompt_length + wanted
        row.copy_(expected_row(row, request.params, too_short))
    return storage


def calls_for(*params):
    case = Case([Request(slot, p) for slot, p in enumerate(params)])
    return through_state(State(*case.requests), case, case.storage())


@pytest.mark.parametrize("apply", [through_state, through_tables])
@pytest.mark.parametrize("name", CASES)
def test_equals_a_loop_over_rows(name, apply):
    case = CASES[name]
    for lookahead in (0, 1):
        storage = case.storage()
        apply(State(*case.finished, *case.requests), case, storage[:, :VOCAB_SIZE], lookahead)
        assert same_bits(storage, expected(case, lookahead))


def test_stop_ids_outside_the_vocabulary_are_ignored():
    stops = [[VOCAB_SIZE, 5, -1], [10**6]]
    params = [Params(min_tokens=3, all_stop_token_ids=ids) for ids in stops]
    case = Case([Request(slot, p) for slot, p in enumerate(params)])
    logits = case.storage()
    through_state(State(*case.requests), case, logits)
    assert (logits == -INF).nonzero().tolist() == [[0, 5]]


@pytest.mark.parametrize(
    "successor",
    [
        Params(logit_bias={4: 1.0}, min_tokens=3, all_stop_token_ids=[6]),
        Params(logit_bias={3: 2.0}, min_tokens=3, all_stop_token_ids=[6]),
        Params(logit_bias={3: 1.0}, min_tokens=3, all_stop_token_ids=[7]),
        Params(),
    ],
)
def test_a_new_request_in_the_same_slot_gets_its_own_treatment(successor):
    first = Params(logit_bias={3: 1.0}, min_tokens=3, all_stop_token_ids=[6])
    state = State()
    for params in (first, successor):
        case = Case([Request(2, params)])
        state.add(case.requests[0])
        logits = case.storage()
        through_state(state, case, logits)
        assert same_bits(logits, expected(case))


def test_requests_may_change_rows_and_trade_draft_tokens():
    one, other = Params(allowed_token_ids=[1]), Params(logit_bias={2: 1.0})
    state = State(Request(0, one), Request(1, other))
    for requests in [
        [Request(0, one), Request(1, other)],
        [Request(1, other), Request(0, one)],
        [Request(1, other, (9, 10)), Request(0, one)],
        [Request(1, other), Request(0, one, (9, 10))],
    ]:
        logits = (case := Case(requests)).storage()
        through_state(state, case, logits)
        assert same_bits(logits, expected(case))


def test_an_unchanged_batch_reuses_its_indices_as_positions_advance():
    params = Params(min_tokens=3, all_stop_token_ids=[6])
    state, masked, rebuilt = State(Request(0, params)), [], []
    for pos in range(9, 14):
        logits = (case := Case([Request(0, params, (pos,))])).storage()
        rebuilt.append("index_select" in through_state(state, case, logits).names)
        masked.append(bool(logits[0, 6] == -INF))
    assert masked == [True, True, True, False, False]
    assert rebuilt == [True, False, False, False, False]


def test_unused_stages_are_skipped():
    assert "scatter_" not in calls_for(Params(), Params()).names
    assert calls_for(Params(), Params(logit_bias={1: 1.0})).names.count("scatter_") == 1


def test_only_rows_with_an_allow_list_are_swept():
    calls = calls_for(*[Params()] * 7, Params(allowed_token_ids=[1])).calls
    assert dict(calls)["index_fill_"] == ((8, VOCAB_SIZE), (1,))
    assert "masked_fill_" not in dict(calls)


def test_shapes_are_few():
    indices = [row_index(np.arange(count), 256, torch.device("cpu")) for count in range(1, 257)]
    assert {len(rows) for rows in indices if rows is not None} == {1, 2, 4, 8, 16, 32, 64, 128}


@pytest.mark.parametrize("name", ["full tables", "all masked", "several rows for one request"])
def test_nothing_is_read_back(name):
    """A meta tensor has no values: `item`, `nonzero` and boolean indexing all fail on it."""
    case = NAMED[name]
    state = State(*case.requests)
    for table in vars(state).values():
        table.gpu = table.gpu.to("meta")
    host_slots = np.array([request.slot for request in case.requests])
    logits, slots, pos = (t.to("meta") for t in (case.storage(), case.row_slots, case.positions))
    with Recorder() as recorder:
        apply_state(state, logits, slots, host_slots, pos, lookahead=1)
    assert "scatter_" in recorder.names
