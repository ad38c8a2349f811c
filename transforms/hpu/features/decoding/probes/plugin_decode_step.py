"""A step of decoding with logprobs copies little between host and card, and never waits."""

from typing import Any

from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from ....verify.probes import expect
from ....verify.probes._scripted import scripted
from ....verify.probes._support import only_on_the_newest_tag


class _Copies(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.targets: list[str] = []
        self.blocking = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **kwargs or {})
        if func._opname in ("copy_", "to", "_to_copy"):
            source = args[func._opname == "copy_"]
            if isinstance(source, Tensor) and source.is_cpu != result.is_cpu:
                self.targets.append("host" if result.is_cpu else "card")
                self.blocking += not (kwargs or {}).get("non_blocking", True in args[2:])
        return result


def probe() -> None:
    only_on_the_newest_tag()
    with scripted(asynchronous=True) as script:
        request = script.add("a", [10], logprobs=1)
        script.decode("a", steps=2)
        with _Copies() as copies:
            script.decode("a")
    counts = copies.targets.count("card"), copies.targets.count("host"), copies.blocking
    said = "a step makes {} uploads and {} downloads, of which {} block".format(*counts)
    expect(counts == (1, 1, 0), said)
    expect(request.output == [11, 12, 13], f"the request got {request.output}")
