"""Count the card's operators, and the copies between it and the host.

with counted() as work:
    step()
work.operators, work.copies
"""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from torch import Tensor

Direction = Literal["upload", "download"]
_NO_CALLERS = str(Path(torch.__file__).parent), str(Path(__file__).parent)


class Operand(NamedTuple):
    dtype: torch.dtype
    shape: tuple[int, ...]


class Operator(NamedTuple):
    name: str  # as in "aten::add.Tensor"
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    caller: str  # as in "/path/to/file.py:12"


class Copy(NamedTuple):
    direction: Direction
    is_blocking: bool
    data: Operand
    caller: str


@dataclass(eq=False)
class Work:
    operators: list[Operator] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)


counts: list[Work] = []


@contextlib.contextmanager
def counted() -> Iterator[Work]:
    """What all threads of this process have the card do meanwhile. A view is no work."""
    counts.append(work := Work())
    try:
        yield work
    finally:
        counts.remove(work)


def note_operator(name: str, inputs: Iterable[Tensor], outputs: Iterable[Tensor]) -> None:
    for work in counts:
        operands = tuple(map(_operand, inputs)), tuple(map(_operand, outputs))
        work.operators.append(Operator(name, *operands, _caller()))


def note_copy(direction: Direction, is_blocking: bool, data: Tensor) -> None:
    for work in counts:
        work.copies.append(Copy(direction, is_blocking, _operand(data), _caller()))


def _operand(tensor: Tensor) -> Operand:
    return Operand(tensor.dtype, tensor.shape)


def _caller() -> str:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_NO_CALLERS):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
