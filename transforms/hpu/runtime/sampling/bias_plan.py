"""The bias stages of one batch: all that stays the same from step to step while the batch does."""

from dataclasses import dataclass

import torch

from .bias_kernel import Tokens, add_bias, keep_only, mask_tokens, restore_if_all_masked


@dataclass
class Plan:
    """A stage that is None is skipped. Where its rows are None, it may be for any row."""

    allowed: Tokens | None = None
    allowed_rows: torch.Tensor | None = None
    bias: tuple[torch.Tensor, torch.Tensor] | None = None  # ids and values
    stop_ids: torch.Tensor | None = None
    # A grammar may leave nothing but a stop token, and then it wins over min_tokens.
    restore: torch.Tensor | None = None
    restore_rows: torch.Tensor | None = None

    def apply(self, logits: torch.Tensor, too_short: torch.Tensor | None) -> None:
        """`too_short` marks the rows that may not stop yet."""
        if self.allowed is not None:
            keep_only(logits, self.allowed, self.allowed_rows)
        if self.bias is not None:
            add_bias(logits, *self.bias)
        if self.stop_ids is not None and too_short is not None:
            before = mask_tokens(logits, Tokens(self.stop_ids, too_short))
            if self.restore is not None:
                asked = Tokens(self.stop_ids, too_short & self.restore)
                restore_if_all_masked(logits, asked, before, self.restore_rows)
