"""What torch's C++ side asks of a device, answered from Python."""

import ctypes
from typing import Any

import torch

if not hasattr(torch._C, "_acc"):
    raise RuntimeError(f"the Gaudi simulator needs torch 2.10 or later, not {torch.__version__}")

# torch asks the guard for its type while an error of a backward pass is on its way out. Python
# would fail that call, and torch abort the process. So the error waits here for the pass to end.
_interrupted: list[BaseException] = []


class _Hooks(torch._C._acc.PrivateUse1Hooks):
    def is_available(self) -> bool:
        return True

    def is_built(self) -> bool:
        return True

    def has_primary_context(self, device_index: int) -> bool:
        return True


class _Guard(torch._C._acc.DeviceGuard):
    def type_(self) -> Any:
        try:
            ctypes.pythonapi.PyErr_Occurred()  # ctypes raises the error that is on its way
        except BaseException as error:
            _interrupted.append(error)
        return torch._C._autograd.DeviceType.PrivateUse1


class _Engine(torch._C._ImperativeEngine):
    def run_backward(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().run_backward(*args, **kwargs)
        finally:
            if _interrupted:
                raise _interrupted.pop() from None


_HOOKS, _GUARD = _Hooks(), _Guard()  # torch does not keep them alive


def register() -> None:
    torch._C._acc.register_python_privateuseone_hook(_HOOKS)
    torch._C._acc.register_python_privateuseone_device_guard(_GUARD)
    torch.autograd.Variable._execution_engine = _Engine()
