"""Refuse by name a model whose code in vLLM is written for a GPU."""

import contextlib
import re
from collections.abc import Iterator

from ....runtime.plugin.configs import Config

_GPU_LIBRARY = re.compile(r"module (?:named )?'(cutlass|deep_gemm|flashinfer|tilelang|triton)\b")


@contextlib.contextmanager
def without_gpu(config: Config) -> Iterator[None]:
    """While the model is built."""
    from vllm import ModelRegistry

    try:
        for name in config.model_config.architectures:
            known = ModelRegistry.models.get(name)
            if known and ".nvidia." in known.load_model_cls().__module__:
                raise _refusal("NVIDIA's kernels")
        yield
    except (ImportError, AttributeError) as error:
        if library := _GPU_LIBRARY.search(str(error)):
            raise _refusal(library[1]) from error
        raise


def _refusal(needs: str) -> ValueError:
    return ValueError(f"This model is not supported on Gaudi: vLLM's code for it needs {needs}.")
