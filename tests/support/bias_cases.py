"""Batches for the bias kernel: the named edge cases, and seeded random ones."""

import random
from dataclasses import dataclass, field, replace

import torch

VOCAB_SIZE = 1100
NUM_SLOTS = 8
INF = float("inf")
DTYPES = torch.float32, torch.bfloat16, torch.float16


@dataclass(frozen=True)
class Params:
    """The part of vLLM's `SamplingParams` that matters here."""

    allowed_token_ids: list[int] | None = None
    logit_bias: dict[int, float] | None = None
    min_tokens: int = 0
    all_stop_token_ids: list[int] = field(default_factory=list)
    structured_outputs: object = None
    min_p: float = 0.0


@dataclass(frozen=True)
class Request:
    slot: int
    params: Params
    positions: tuple[int, ...] = (9,)  # one for each row of logits
    prompt_length: int = 10


@dataclass(frozen=True)
class Case:
    requests: list[Request]
    finished: list[Request] = field(default_factory=list)  # they leave stale ids in their slots
    dtype: torch.dtype = torch.float32
    extra_columns: int = 0  # the logits are a slice of a tensor that is this much wider
    only: dict[int, float] | None = None  # as a grammar leaves them: all other logits are -inf
    seed: int = 0

    @property
    def row_slots(self):
        slots = [request.slot for request in self.requests for _ in request.positions]
        return torch.tensor(slots, dtype=torch.int32)

    @property
    def positions(self):
        return torch.tensor([p for r in self.requests for p in r.positions], dtype=torch.int64)

    def storage(self):
        """The tensor whose first `VOCAB_SIZE` columns are the logits."""
        shape = len(self.row_slots), VOCAB_SIZE + self.extra_columns
        values = 8 * torch.randn(shape, generator=torch.Generator().manual_seed(self.seed))
        values[:, 0] = torch.where(values[:, 1] > 0, -0.0, values[:, 0])  # -0.0 + 0.0 is 0.0
        if self.only is not None:
            values.fill_(-INF)
            for token, value in self.only.items():
                values[:, token] = value
        return values.to(self.dtype)


def same_bits(left, right):
    as_integers = torch.int32 if left.dtype == torch.float32 else torch.int16
    return left.dtype == right.dtype and left.view(as_integers).equal(right.view(as_integers))


def _stopping(stops, **more):
    return Params(min_tokens=3, all_stop_token_ids=stops, **more)


def _batch(*params, positions=(9,), **options):
    """Slots run against row order, and a plain request comes first."""
    requests = [
        Request(NUM_SLOTS - 1 - at, p, positions) for at, p in enumerate((Params(), *params))
    ]
    return Case(requests, **options)


_EVERYTHING = _stopping([7, 2], allowed_token_ids=[2, 5, 7, 9], logit_bias={5: 1.37, 6: 3, 7: 50})
_FULL = _stopping(
    list(range(0, 256, 2)),
    allowed_token_ids=list(range(1024)),
    logit_bias={token: token / 7 - 70 for token in range(76, 1100)},
)
_FINE_BIASES = Params(logit_bias={token: 1 / (token + 3) - token / 50 for token in range(1000)})
_GRAMMAR = _stopping([0, 4, 6], structured_outputs="a grammar")

NAMED = {
    "min_len boundary": Case(
        [Request(at, _stopping([3]), (pos,)) for at, pos in enumerate(range(9, 15))]
    ),
    "token 0": _batch(
        Params(allowed_token_ids=[0]),
        Params(allowed_token_ids=[5]),
        Params(logit_bias={3: 1.0, 0: 2.5}),
        Params(logit_bias={3: 1.0}),
        _stopping([0]),
        _stopping([1]),
    ),
    "stale slots": _batch(
        _EVERYTHING,
        Params(logit_bias={1: 1.0}),
        finished=[Request(slot, _FULL) for slot in range(NUM_SLOTS)],
    ),
    "repeated ids": _batch(_stopping([4, 4], allowed_token_ids=[8, 4, 8, 8, 1], logit_bias={8: 2})),
    "full tables": _batch(_FULL, _EVERYTHING),
    "several rows for one request": _batch(_EVERYTHING, _stopping([1]), positions=(10, 11, 12, 13)),
    "empty batch": Case([], finished=[Request(0, _EVERYTHING)]),
    "bf16": _batch(_EVERYTHING, _FINE_BIASES, dtype=torch.bfloat16),
    "fp16": _batch(_EVERYTHING, _FINE_BIASES, dtype=torch.float16),
    "row slice of a wider tensor": _batch(_EVERYTHING, _FULL, Params(), extra_columns=52),
    "all masked": _batch(_GRAMMAR, _stopping([0, 4, 6]), only={0: 1.5, 4: -2.0, 6: INF}),
    "all masked, bf16": _batch(_GRAMMAR, only={0: 1.5, 4: -2.0}, dtype=torch.bfloat16),
    "all masked, several rows": _batch(_GRAMMAR, positions=(10, 11, 12), only={4: -2.0}),
    "all masked by the allow-list": _batch(
        replace(_GRAMMAR, allowed_token_ids=[4], logit_bias={4: 1})
    ),
    "one token left": _batch(_GRAMMAR, only={4: -2.0, VOCAB_SIZE - 1: -60.0}),
}


def random_case(seed):
    rng = random.Random(seed)
    tokens = range(rng.choice([24, VOCAB_SIZE]))  # few tokens make the stages overlap

    def some_ids(most):
        count = rng.choice([0, 0, 1, 2, 16, 17, rng.randint(1, most)])
        return rng.sample(tokens, min(count, len(tokens)))

    def request(slot, most_rows):
        allowed = some_ids(1000)
        params = Params(
            allowed_token_ids=allowed + allowed[:2],
            logit_bias={token: rng.uniform(-100, 100) for token in some_ids(1024)},
            min_tokens=rng.randint(0, 4),
            all_stop_token_ids=some_ids(128),
            structured_outputs=rng.choice([None, "a grammar"]),
        )
        first = rng.randint(9, 14)
        return Request(slot, params, tuple(range(first, first + rng.randint(1, most_rows))))

    most_rows = rng.choice([1, 1, 3])
    return Case(
        [request(slot, most_rows) for slot in rng.sample(range(NUM_SLOTS), rng.randint(1, 6))],
        finished=[request(slot, 1) for slot in rng.sample(range(NUM_SLOTS), 3)],
        dtype=rng.choice(DTYPES),
        extra_columns=rng.choice([0, 13]),
        only=rng.choice([None, None, dict.fromkeys(rng.sample(range(24), 2), 0.5)]),
        seed=seed,
    )


def expected_row(row, params, too_short):
    """What the three stages mean, written for one row with no thought of speed."""
    result = row.clone()
    if params.allowed_token_ids:
        result = torch.full_like(row, -INF)
        result[params.allowed_token_ids] = row[params.allowed_token_ids]
    if params.logit_bias:
        ids, bias = list(params.logit_bias), torch.tensor(list(params.logit_bias.values()))
        result[ids] = (result[ids].float() + bias.float()).to(row.dtype)
    if too_short:
        masked = result.clone()
        masked[params.all_stop_token_ids] = -INF
        if params.structured_outputs and masked.max() == -INF:
            return torch.where(result.isfinite(), result, masked)
        return masked
    return result
