"""The inputs of the requests that decode. Each token, drafted or not, has a row of its own."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from vllm_gaudi.v1.attention.backends.hpu_attn import HPUAttentionMetadataV1

from ....runtime.plugin.step import Step
from ....runtime.sampling.shapes import Array, unpacked, upload, zero_padded
from ...windows.runtime.bounds import between
from .answers import HasTokensInFlight
from .blocks import Blocks, resolved, seen

Arrays = dict[str, Array]
_KINDS = "block", "window_block", "chunked_block"
_LISTS = "list", "groups", "usage"  # Intel's names for the fields of `Blocks`
_UNUSED = dict.fromkeys(["input_positions", *(f"{kind}_{it}" for kind in _KINDS for it in _LISTS)])
_INDICES = {"slot_mapping", *(f"{kind}_{it}" for kind in _KINDS for it in _LISTS[:2])}


class Rows(NamedTuple):
    """Each request has as many as that with the most drafts. Its padding has the position 0."""

    owners: Array
    positions: Array
    is_real: Array
    table: Array  # the owner's blocks

    @classmethod
    def of(
        cls, counts: Sequence[int], width: int, computed: Array, table: Array, size: int
    ) -> "Rows":
        owners = np.arange(len(counts))
        if width == 1:
            return cls(owners, computed.astype(np.int32), owners >= 0, table[: len(counts)])
        ahead = np.arange(width, dtype=np.int32)
        is_real = (ahead < np.array(counts)[:, None]).ravel()
        positions = (computed[:, None].astype(np.int32) + ahead).ravel() * is_real
        owners = owners.repeat(width)
        return cls(owners, positions, is_real, table[owners, : positions.max() // size + 1])


class DecodeInputs(HasTokensInFlight):
    _axes_of_decodes: Callable[[torch.Tensor, int], torch.Tensor]  # from `plugin-images`

    def _decode_inputs(
        self, counts: Sequence[int], computed: Array, tables: torch.Tensor, step: Step | None
    ) -> dict[str, Any]:
        """Without a step, the caller brings the tokens or needs none."""
        size, count, width = self.attn_block_size, len(counts), max(counts)
        rows = Rows.of(counts, width, computed, tables.numpy(), size)
        total = self._padded_rows(count, width, int((rows.positions // size + 1).sum()))
        ids = self.input_batch.req_ids[:count] if step else []
        drafts = step.scheduled_spec_decode_tokens if step else {}
        has_drafts = bool(drafts) and any(map(drafts.get, ids))

        arrays = {
            "position_ids": self._positions(rows.positions, count, total),
            "logits_indices": np.arange(total) if has_drafts else _lasts(counts, width, total),
            "slot_mapping": self._slots(rows, total),
            **self._blocks(rows.table, rows.positions, total),
            **(self._states_of(counts, total // width) if self.num_mamba_like_layers else {}),
        }
        if (tokens := self._tokens_in_flight(ids, total)) is None:
            known = self.input_batch.token_ids_cpu[rows.owners, rows.positions] if step else [0]
            arrays |= {"token_ids": zero_padded(known, total), **self._places_in_flight(ids, total)}
        sent = _send(arrays, self.device)
        if tokens is None:
            tokens = self._with_tokens_in_flight(sent.pop("token_ids"), sent.pop("places", None))

        inputs = {name: sent.pop(name) for name in ("position_ids", "logits_indices")}
        metadata = HPUAttentionMetadataV1.make_decode_metadata(block_size=size, **_UNUSED | sent)
        tokens = tokens.view(-1, 1)
        return {**inputs, "token_ids": tokens, "attn_metadata": metadata, "has_drafts": has_drafts}

    def _padded_rows(self, count: int, width: int, blocks: int) -> int:
        """A size that was warmed up, however many drafts there are."""
        find = self.bucketing_manager.find_decode_bucket
        if self.num_mamba_like_layers and width > 1:  # these layers take a request's rows together
            rows = find(count, blocks // width, True)[0]
            return (rows + self.get_dp_padding(rows)) * width
        rows = find(count * width, blocks)[0]
        return rows + self.get_dp_padding(rows)

    def _slots(self, rows: Rows, total: int) -> Array:
        """Where each row's key and value go. Those of padding go to a block that nobody has."""
        size, real = self.attn_block_size, rows.is_real.nonzero()[0]
        columns, offsets = np.divmod(rows.positions[real], size)
        slots = self._PAD_BLOCK_ID * size + np.arange(total, dtype=np.int32) % size
        slots[real] = self._resolved(rows.table[real, columns]) * size + offsets
        return slots[:, None]

    def _blocks(self, table: Array, positions: Array, total: int) -> Arrays:
        size = self.attn_block_size
        kinds = {"block": seen(table, None, positions, size)}
        if self.interleaved_sliding_window:
            firsts, starts = np.divmod(np.maximum(positions + 1 - self.sliding_window, 0), size)
            near = kinds["window_block"] = seen(table, firsts, positions, size)
            oldest = np.searchsorted(near.rows, np.arange(len(starts)))
            near.usage[oldest] = between(starts, near.usage[oldest], size)
        if self.model_has_chunked_attention:
            chunk = self.vllm_config.model_config.hf_text_config.attention_chunk_size
            firsts = positions // chunk * (chunk // size)
            kinds["chunked_block"] = seen(table, firsts, positions, size)
        return {
            f"{kind}_{name}": array
            for kind, blocks in kinds.items()
            for name, array in zip(_LISTS, self._bucketed(blocks, total), strict=True)
        }

    def _bucketed(self, blocks: Blocks, rows: int) -> Blocks:
        blocks = blocks._replace(ids=self._resolved(blocks.ids))
        needed = int(blocks.ids.max()) + 1 if self.use_contiguous_pa else len(blocks.ids)
        length = self.bucketing_manager.find_decode_bucket(rows, needed)[2]
        length = max(length + self.get_dp_padding(length), needed)
        lay_out = blocks.by_id if self.use_contiguous_pa else blocks.padded
        return lay_out(length, self._PAD_BLOCK_ID)

    def _resolved(self, blocks: Array) -> Array:
        """There is no defragmenter before the warm-up."""
        return resolved(blocks, getattr(self, "defragmenter", None))

    def _states_of(self, counts: Sequence[int], rows: int) -> Arrays:
        count = len(counts)
        blocks = self.prepare_mamba_state_idxs([*range(count)], [0] * count, rows).numpy()
        lengths = zero_padded(counts, rows)
        return {
            "load_indices_tensor": blocks,
            "store_indices_tensor": blocks,
            "seq_lens_tensor": lengths,
            "query_start_loc": np.concatenate(([0], lengths.cumsum())),
        }

    def _positions(self, positions: Array, count: int, total: int) -> Array:
        if not self.uses_mrope:
            return zero_padded(positions, total)[:, None]
        axes = self._axes_of_decodes(torch.from_numpy(positions).view(count, -1), count).numpy()
        return np.pad(axes, ((0, 0), (0, total - len(positions))))


def _lasts(counts: Sequence[int], width: int, total: int) -> Array:
    """Each request's last row. Without drafts, no other needs logits."""
    if width == 1:
        return np.arange(total)
    return zero_padded(np.arange(len(counts)) * width + counts - 1, total)


def _send(arrays: Arrays, device: torch.device) -> dict[str, torch.Tensor]:
    """In one copy, of 32 bits each. The card widens those that torch wants as int64."""
    wide = {name: it for name, it in arrays.items() if name in _INDICES}
    narrow = {name: it for name, it in arrays.items() if name not in _INDICES}
    whole = np.concatenate([*wide.values(), *narrow.values()], axis=None, dtype=np.int32)
    end = sum(it.size for it in wide.values())
    first, second = upload(whole, device).split_with_sizes([end, len(whole) - end])
    return unpacked(first.long(), wide) | unpacked(second, narrow)
