"""Wrap weight loaders so that their layer can be taken out of them, and put back.

A closure hides the layer that it holds. A partial shows it.
"""

from collections.abc import Callable
from functools import partial, wraps
from types import MethodType
from typing import Any

Loader = Callable[..., Any]
Wrap = Callable[[Loader], Loader]


def wrapped(wrap: Wrap, loader: Loader) -> Loader:
    """Behaves like `wrap(loader)`."""
    result = partial(_load, wrap, loader)
    # Reloading reads the name. `functools.wraps` would hold the layer through `__wrapped__`.
    vars(result)["__name__"] = wrap(loader).__name__
    return result


def releasing(wrap: Wrap) -> Wrap:
    """Decorates a function that wraps a loader in a closure."""
    return wraps(wrap)(partial(wrapped, wrap))


def rebind(tensor: object, old: object, new: object) -> None:
    """In the tensor's partials, put `new` wherever they hold `old`."""
    attributes = vars(tensor)
    for name, value in attributes.items():
        if isinstance(value, partial):
            attributes[name] = _rebound(value, old, new)


def _load(wrap: Wrap, loader: Loader, /, param: object, *args: object, **kwargs: object) -> object:
    return wrap(loader)(param, *args, **kwargs)


def _rebound(value: Any, old: object, new: object) -> Any:
    if value is old:
        return new
    if isinstance(value, MethodType) and value.__self__ is old:
        return MethodType(value.__func__, new)
    if not isinstance(value, partial):
        return value
    # A copy: the live parameter shares this partial with the one that is kept for reloading.
    copy = type(value)(
        _rebound(value.func, old, new),
        *(_rebound(part, old, new) for part in value.args),
        **{name: _rebound(part, old, new) for name, part in value.keywords.items()},
    )
    vars(copy).update({name: _rebound(part, old, new) for name, part in vars(value).items()})
    return copy
