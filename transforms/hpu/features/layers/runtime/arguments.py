"""Refuse an argument that a layer is given, and that the plugin's code would ignore."""

import contextlib
import functools
import inspect
import pkgutil
from collections.abc import Iterator
from unittest import mock

from .known import LAYERS, Arguments


@contextlib.contextmanager
def all_checked() -> Iterator[None]:
    """While a model is built."""
    with contextlib.ExitStack() as stack:
        for name, known in LAYERS.items():
            # Not every release has every layer.
            with contextlib.suppress(ImportError, AttributeError):
                kind = pkgutil.resolve_name(f"vllm.model_executor.layers.{name}")
                # The plugin puts some of its classes in the place of their bases.
                own = next(it for it in kind.__mro__ if it.__module__.startswith("vllm."))
                stack.enter_context(checked(own, known))
        yield


def checked(kind: type, known: Arguments) -> contextlib.AbstractContextManager[object]:
    constructor = inspect.getattr_static(kind, "__init__")
    signature = inspect.signature(constructor)

    @functools.wraps(constructor)
    def construct(*args: object, **kwargs: object) -> None:
        for name in _set_arguments(signature, signature.bind(*args, **kwargs)):
            if name not in known:
                raise ValueError(
                    f"This model is not supported on Gaudi: it gives {kind.__name__} the argument "
                    f"`{name}`, which the plugin would ignore."
                )
        constructor(*args, **kwargs)

    return mock.patch.object(kind, "__init__", construct)


def _set_arguments(signature: inspect.Signature, bound: inspect.BoundArguments) -> Iterator[str]:
    for name, value in [*bound.arguments.items()][1:]:
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from (name for name, it in value.items() if it is not None)
        elif not _is_default(value, parameter.default):
            yield name


def _is_default(value: object, default: object) -> bool:
    if default is None or default is inspect.Parameter.empty:
        # Models also switch a setting off with a zero.
        return value is None or (isinstance(value, int | float) and not value)
    return type(value) is type(default) and value == default
