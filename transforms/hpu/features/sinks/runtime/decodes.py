"""A decode sums its softmax block by block, and the sink belongs in that sum once."""

import torch


def in_one_block(sink: torch.Tensor, mapping: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """[blocks, ...]. `mapping` is [blocks, rows], and `rows` has each block's, or one outside."""
    chosen = mapping.argmax(0).index_select(0, rows.clamp(0, mapping.shape[1] - 1))
    is_chosen = chosen == torch.arange(len(rows), device=rows.device)
    return torch.where(is_chosen.view(-1, *[1] * (sink.dim() - 1)), sink, -torch.inf)
