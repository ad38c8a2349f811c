"""The HF3FS connector saves pages on Gaudi's own streams, and waits for what writes them."""

import itertools
import tempfile
from collections.abc import Callable
from concurrent import futures
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch

from . import NotNeeded, expect
from ._support import has_module, hpu

HF3FS = "vllm.distributed.kv_transfer.kv_connector.v1.hf3fs"
PAGE_BYTES = 64
FILLED = bytes([7]) * PAGE_BYTES


def probe_client_waits() -> None:
    def save(client: Any, page: torch.Tensor) -> None:
        with hpu.stream(hpu.Stream()):
            page.fill_(7)
            filled = hpu.Event()
            filled.record()
        written = client.batch_write([0], [page], filled)
        expect(written == [PAGE_BYTES], f"the HF3FS mock client's batch_write returned {written}")

    _check_saved(save)


def probe_connector_waits() -> None:
    def save(client: Any, page: torch.Tensor) -> None:
        from vllm.distributed.kv_transfer.kv_connector.v1.hf3fs import hf3fs_connector

        manager = hf3fs_connector.AsyncOperationManager(_connector(client, page))
        try:
            with hpu.stream(hpu.Stream()):
                page.fill_(7)
                saved = manager.submit_save_operation("request", [0], ["hash"])
            expect(futures.wait([saved], timeout=60).done, "the HF3FS connector's thread is stuck")
            expect(saved.result(), "the HF3FS connector failed to save a page")
        finally:
            manager.shutdown()

    _check_saved(save)


def _check_saved(save: Callable[[Any, torch.Tensor], None]) -> None:
    if not has_module(HF3FS):
        raise NotNeeded("this release has no HF3FS connector")
    from vllm.distributed.kv_transfer.kv_connector.v1.hf3fs.utils import hf3fs_mock_client

    page = torch.zeros(PAGE_BYTES, dtype=torch.uint8, device="hpu")
    hpu.synchronize()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pages")
        save(hf3fs_mock_client.Hf3fsClient(str(file), PAGE_BYTES, PAGE_BYTES, 1), page)
        expect(file.read_bytes() == FILLED, "a page was saved before it had been written")


def _connector(client: Any, page: torch.Tensor) -> Any:
    """What the operation manager reads from its connector, for a cache of one page."""
    return SimpleNamespace(
        _device=page.device,
        _dtype=page.dtype,
        _shape_per_page=list(page.shape),
        _bytes_per_page=PAGE_BYTES,
        _rank=0,
        _numjobs=1,
        _max_device_buffer_count=1,
        _clients=[client],
        _ac=SimpleNamespace(next=itertools.repeat(0).__next__),
        _metadata_client=SimpleNamespace(
            allocate_pages_for_keys=lambda rank, keys: [(key, 0) for key, _ in keys],
            confirm_write_for_keys=lambda *args: None,
        ),
        _gather_or_scatter_kv_caches=lambda ids, buffers, operation: buffers[0].copy_(page),
    )
