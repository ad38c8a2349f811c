"""Record which operators run, and on which shapes."""

import torch
from torch.overrides import TorchFunctionMode

_NO_DEVICE_WORK = {"__get__", "__len__"}


class Recorder(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func.__name__ not in _NO_DEVICE_WORK:
            shapes = tuple(tuple(a.shape) for a in args if isinstance(a, torch.Tensor))
            self.calls.append((func.__name__, shapes))
        return func(*args, **(kwargs or {}))

    @property
    def names(self):
        return [name for name, _ in self.calls]
