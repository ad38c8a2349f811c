"""bad_words and thinking_token_budget, which the host decides from a request's output so far."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from ....runtime.sampling.bias_kernel import Edit
from ....runtime.sampling.shapes import padded, upload
from .tables import width_for

FORCED = 1e9  # the logit that vLLM gives to the end of thinking


class Markers(NamedTuple):
    start: list[int]
    end: list[int]
    natural_end: list[int]  # what the model itself ends with, if `end` is a longer phrase
    restarts: bool = False  # whether a start in the midst of thinking renews the budget


class HostCopy:
    """Tokens on their way to the host. They are read a step later, behind that step's model."""

    def __init__(self, tokens: torch.Tensor) -> None:
        self._copy = tokens.to("cpu", non_blocking=True)
        self._arrived = torch.get_device_module(tokens.device).Event()
        self._arrived.record()

    @cached_property
    def tokens(self) -> list[int]:
        self._arrived.synchronize()
        return self._copy.tolist()


class Output:
    """A request's tokens by position, so that a rejected or discarded one is overwritten."""

    def __init__(
        self,
        prompt: Sequence[int],
        tokens: Sequence[int],
        bad_words: list[list[int]],
        thinking: tuple[Markers, int] | None,
    ) -> None:
        self.bad_words, self.thinking = bad_words, thinking
        self.tokens: list[int] = []
        # Before each position: how many tokens it may still think, or None if it is not thinking.
        self._left = [_left_after_prompt(list(prompt), *thinking) if thinking else None]
        self._awaited: list[tuple[int, HostCopy, int]] = []
        for position, token in enumerate(tokens):
            self.put(position, token)

    def expect(self, position: int, copy: HostCopy, row: int) -> None:
        self._awaited.append((position, copy, row))

    def go_to(self, position: int) -> None:
        for at, copy, row in self._awaited:
            self.put(at, copy.tokens[row])
        self._awaited.clear()
        del self.tokens[position:], self._left[position + 1 :]

    def put(self, position: int, token: int) -> None:
        del self.tokens[position:], self._left[position + 1 :]
        self.tokens.append(token)
        left = self._left[-1]
        if self.thinking:
            markers, budget = self.thinking
            if (left is None or markers.restarts) and self._ends_with(markers.start):
                left = budget
            elif left is not None:
                ends = self._ends_with(markers.end) or self._ends_with(markers.natural_end)
                left = None if ends else left - 1
        self._left.append(left)

    def banned(self) -> list[int]:
        return [word[-1] for word in self.bad_words if self._ends_with(word[:-1])]

    def forced(self) -> list[int]:
        left = self._left[-1]
        if self.thinking is None or left is None or left > 0:
            return []
        return self.thinking[0].end[-left : 1 - left]

    def _ends_with(self, tokens: list[int]) -> bool:
        return not tokens or self.tokens[-len(tokens) :] == tokens


def _left_after_prompt(prompt: list[int], markers: Markers, budget: int) -> int | None:
    for end in range(len(prompt), 0, -1):
        for marker in (markers.start, markers.end, markers.natural_end):
            if prompt[end - 1] == marker[-1] and prompt[max(end - len(marker), 0) : end] == marker:
                return max(budget - (len(prompt) - end), 0) if marker is markers.start else None
    return None


def ban(logits: torch.Tensor, ids: dict[int, list[int]]) -> None:
    if ids:
        table, used = _by_row(ids, logits, width_for(max(map(len, ids.values()))))
        Edit(table).apply(logits, used)


def force(logits: torch.Tensor, ids: dict[int, list[int]]) -> None:
    if ids:
        table, used = _by_row(ids, logits, 1)
        logits.scatter_(1, table, logits.gather(1, table).masked_fill_(used, FORCED))


def _by_row(
    ids: dict[int, list[int]], logits: torch.Tensor, width: int
) -> tuple[torch.Tensor, torch.Tensor]:
    table, used = np.zeros((len(logits), width), np.int64), np.zeros((len(logits), 1), bool)
    for row, tokens in ids.items():
        table[row], used[row] = padded(np.array(tokens), width), True
    return upload(table, logits.device), upload(used, logits.device)
