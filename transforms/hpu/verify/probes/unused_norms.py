"""A checkpoint need not have the norm of keys that its layer does not make."""

from unittest import mock

import torch

from . import expect
from ._support import worker_context


def probe() -> None:
    from vllm.config import LoadConfig
    from vllm.model_executor.model_loader.default_loader import DefaultModelLoader

    layer = torch.nn.ModuleDict({"k_norm": torch.nn.RMSNorm(2)})
    vars(layer)["is_kv_shared_layer"] = True
    model = torch.nn.ModuleDict({"attention": layer})
    vars(model)["load_weights"] = lambda weights: set()
    loader = DefaultModelLoader(LoadConfig())
    vars(loader).update(get_all_weights=lambda *_: [])
    try:
        with worker_context():
            loader.load_weights(model, mock.Mock(quantization=None, is_moe=False))
    except ValueError as error:
        expect(False, str(error))
