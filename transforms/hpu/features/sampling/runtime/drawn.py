"""What one call of the sampler has drawn, and its one way to the host."""

import numpy as np
import torch

from ....runtime.sampling.shapes import Array
from .logprobs import Scores, Wanted


class Download:
    """It starts at once, and blocks only whoever reads it."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._copy = tensor.to("cpu", non_blocking=True)
        self._arrived = torch.get_device_module(tensor.device).Event()
        self._arrived.record()

    def read(self) -> Array:
        self._arrived.synchronize()
        return self._copy.numpy()


class Drawn:
    def __init__(
        self, tokens: torch.Tensor, wanted: Wanted | None = None, scores: torch.Tensor | None = None
    ) -> None:
        self.tokens, self.wanted = tokens.int(), wanted
        # Never int64, whose download may block.
        self._result = (
            wanted.report(scores, tokens) if wanted and scores is not None else self.tokens
        )
        self._download: Download | None = None
        self._on_host: list[int] = []

    def send(self) -> Download:
        self._download = self._download or Download(self._result)
        return self._download

    def read_tokens(self) -> list[int]:
        if not self._on_host:
            result = self.send().read()
            self._on_host = (result[:, 0].astype(np.int32) if self.wanted else result).tolist()
        return self._on_host

    def read_scores(self) -> Scores:
        assert self.wanted
        return self.wanted.read(self.send().read())
