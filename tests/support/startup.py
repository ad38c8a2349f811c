"""Runs as each interpreter of a test environment starts, to save time. It changes no check."""

import gc
import os
import sys
import warnings

WORKER = "vllm_gaudi.v1.worker.hpu_worker"
FEWEST_ROWS = 8  # with fewer, widening the weights costs more than it saves


def start(cache):
    sys.dont_write_bytecode = False
    gc.set_threshold(100_000)  # imports make millions of objects, and little garbage
    # What vLLM notes there of each model holds for one release, and costs an import to learn.
    os.environ.setdefault("VLLM_CACHE_ROOT", cache)
    if not isinstance(sys.meta_path[0], BeforeAnEngine):  # Python reads a venv's .pth files twice
        sys.meta_path.insert(0, BeforeAnEngine())


class BeforeAnEngine:
    """Finds no module. The import of Intel's worker only tells it that an engine will follow."""

    def find_spec(self, name, path, target=None):
        if name == WORKER and not hasattr(self, "products"):
            self.products = widen_products()
            # An engine collects a dozen times as it starts, and would walk all of vLLM each time.
            # A probe has frozen the imports already, and its own objects must stay collectable.
            if not gc.get_freeze_count():
                gc.freeze()


def widen_products():
    """On a CPU without bfloat16, torch sums in float32 too, but in a loop ten times as slow."""
    import torch

    def widened(own):
        def product(keys, *tensors, **options):
            rows = tensors[-2].shape[:-1].numel()
            if rows < FEWEST_ROWS or options or any(t.dtype != torch.bfloat16 for t in tensors):
                return own.call_boxed(keys, *tensors, **options)
            with torch._C.DisableTorchFunction():
                return own.call_boxed(keys, *(t.float() for t in tensors)).bfloat16()

        return product

    library = torch.library.Library("aten", "IMPL")  # its kernels last as long as it does
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that a kernel is replaced
            for name in ("mm", "addmm", "bmm"):
                own = torch.library.get_kernel(f"aten::{name}", "CPU")
                library.impl(name, widened(own), "CPU", with_keyset=True)
    return library
