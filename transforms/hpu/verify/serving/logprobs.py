"""Judge the logprobs of one position: their tokens, values and ranks."""

from collections.abc import Sequence

import numpy as np

from .scores import Bounds
from .traffic import Logprobs, Wrong


def check_top(entries: Logprobs, bounds: Bounds, token: int, count: int) -> None:
    """They are those of the token and of the `count` likeliest, or of all if that is -1."""
    count = len(bounds.low) if count == -1 else count
    if token not in entries or len(entries) not in (count, count + 1):
        raise Wrong(f"logprobs of {_listed(entries)}, not of {token} and the top {count}")
    _check_values(entries, bounds)
    rank, ranks = entries[token][1], bounds.ranks(token)
    if rank not in ranks:
        raise Wrong(f"token {token} has rank {rank}, not {ranks.start} to {ranks.stop - 1}")

    top = [entry for other, entry in entries.items() if other != token or len(entries) == count]
    top.sort(key=lambda entry: entry[1])
    values = [value for value, _ in top]
    if [rank for _, rank in top] != list(range(1, count + 1)) or values != sorted(values)[::-1]:
        raise Wrong(f"the top logprobs are not ranked in order: {top[:8]}")
    if top:
        others = bounds.low.copy()
        others[list(entries)] = -np.inf
        if others.max() > values[-1]:
            raise Wrong(f"the top {count} logprobs lack token {others.argmax()}")
        if len(entries) > count and entries[token][0] > values[-1]:
            raise Wrong(f"the top {count} logprobs lack token {token}")


def check_named(entries: Logprobs, bounds: Bounds, token: int, named: Sequence[int]) -> None:
    if entries.keys() != {token, *named}:
        raise Wrong(f"logprobs of {_listed(entries)}, not of {token} and {list(named)}")
    _check_values(entries, bounds)


def _check_values(entries: Logprobs, bounds: Bounds) -> None:
    for token, (value, _) in entries.items():
        if not 0 <= token < len(bounds.low):
            raise Wrong(f"a logprob of {token}, which is no token")
        low, high = bounds.low[token], bounds.high[token]
        if not low <= value <= high:
            raise Wrong(f"the logprob of token {token} is {value:.2f}, not {low:.2f} to {high:.2f}")


def _listed(entries: Logprobs) -> str:
    return str(list(entries)) if len(entries) < 12 else f"{len(entries)} tokens"
