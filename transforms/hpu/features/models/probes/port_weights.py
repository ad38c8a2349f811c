"""After loading, a model's own last step is run."""

from unittest import mock

import torch

from ....verify.probes import expect
from ....verify.probes._support import only_if_ported


class Model(torch.nn.Module):
    is_finished = False

    def process_weights_after_loading(self) -> None:
        self.is_finished = True


def probe() -> None:
    only_if_ported()
    from vllm.model_executor.model_loader import base_loader

    model = Model()
    base_loader.process_weights_after_loading(model, mock.Mock(quantization=None), "hpu")
    expect(model.is_finished, "a model's process_weights_after_loading is skipped")
