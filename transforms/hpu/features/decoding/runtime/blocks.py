"""The blocks that the rows of a decode attend to, as the flat lists of paged attention."""

from typing import NamedTuple, Protocol

import numpy as np

from ....runtime.sampling.shapes import Array

NO_ROW = -1


class Defragmenter(Protocol):
    """`vllm_gaudi.extension.defragmentation.OnlineDefragmenter`"""

    enabled: bool
    fwd_mapping_table: list[int]
    fwd_mapping_array: Array | None  # the same; None whenever a block has moved


def resolved(blocks: Array, defragmenter: Defragmenter | None) -> Array:
    """Where they lie now. One that the table has gained since the last move lies where it did."""
    if not (defragmenter and defragmenter.enabled):
        return blocks
    if (places := defragmenter.fwd_mapping_array) is None:
        table = defragmenter.fwd_mapping_table
        places = defragmenter.fwd_mapping_array = np.array([*table, len(table)], np.int32)
    return np.where(blocks < len(places), places.take(blocks, mode="clip"), blocks)


class Blocks(NamedTuple):
    """An entry in each array for each block of each row."""

    ids: Array
    rows: Array
    usage: Array  # how many of its slots are seen, from its start

    def padded(self, length: int, pad_block: int) -> "Blocks":
        result = _padding(length, pad_block)
        for whole, part in zip(result, self, strict=True):
            whole[: len(part)] = part
        return result

    def by_id(self, length: int, pad_block: int) -> "Blocks":
        """For contiguous attention, which reads the cache from its start."""
        result = _padding(length, pad_block)
        for whole, part in zip(result, self, strict=True):
            whole[self.ids] = part
        return result


def seen(table: Array, firsts: Array | None, positions: Array, size: int) -> Blocks:
    """Each row's, from its first block or from these columns, up to its own position."""
    lasts, slots = np.divmod(positions, size)
    columns = np.arange(lasts.max() + 1, dtype=np.int32)
    is_seen, counts = columns <= lasts[:, None], lasts + 1
    if firsts is not None:
        is_seen &= columns >= firsts[:, None]
        counts -= firsts
    ids = table[:, : len(columns)][is_seen]
    usage = np.full(len(ids), size, np.int32)
    usage[counts.cumsum() - 1] = slots + 1
    return Blocks(ids, np.arange(len(counts), dtype=np.int32).repeat(counts), usage)


def _padding(length: int, pad_block: int) -> Blocks:
    return Blocks(*(np.full(length, it, np.int32) for it in (pad_block, NO_ROW, 1)))
