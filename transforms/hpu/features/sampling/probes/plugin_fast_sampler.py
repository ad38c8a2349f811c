"""A request with top_k or top_p is sampled without a sort of the vocabulary."""

from typing import Any

from torch.overrides import TorchFunctionMode

from ....verify.probes import expect
from ....verify.probes._scripted import scripted


class _NoSort(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        expect(getattr(func, "__name__", "") != "sort", "the whole vocabulary is sorted")
        return func(*args, **kwargs or {})


def probe() -> None:
    with scripted(asynchronous=True) as script, _NoSort():
        script.add("top_k", [10], temperature=1, top_k=1)
        script.add("top_p", [10], temperature=0.001, top_p=0.9)
        script.decode("top_k", "top_p", steps=2)
    for name, request in script.requests.items():
        expect(request.output == [11, 12], f"{name} gave a token that it rules out")
