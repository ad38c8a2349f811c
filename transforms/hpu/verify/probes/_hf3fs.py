"""The HF3FS connector and its clients, around a cache of one page and a file."""

import contextlib
import itertools
import tempfile
from collections.abc import Callable, Iterator
from concurrent import futures
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from . import NotNeeded, expect
from ._streams import connector_module, expect_own_streams

PAGE_BYTES = 64
# What the real client takes from the file system's own library.
_LIBRARY = ("register_fd", "deregister_fd", "extract_mount_point", "make_ioring", "make_iovec")


@contextlib.contextmanager
def mock_client() -> Iterator[tuple[Any, Path]]:
    """vLLM's own client for machines without HF3FS, and its file."""
    module = connector_module("hf3fs.utils.hf3fs_mock_client")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pages")
        yield module.Hf3fsClient(str(file), PAGE_BYTES, PAGE_BYTES, 1), file


@contextlib.contextmanager
def real_client(device: torch.device) -> Iterator[Any]:
    """With no file system behind it: pages get as far as its shared memory."""
    # Importing the older one would compile its CUDA extension.
    source = Path(connector_module("hf3fs").__path__[0], "hf3fs_client.py").read_bytes()
    if b"def _write_shm" not in source:
        raise NotNeeded("this release's HF3FS client needs CUDA, and is left as it is")
    module = connector_module("hf3fs.hf3fs_client")
    library: dict[str, Any] = {name: mock.MagicMock() for name in _LIBRARY}
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.multiple(module, create=True, HF3FS_AVAILABLE=True, **library),
    ):
        client = module.Hf3fsClient(f"{folder}/pages", PAGE_BYTES, PAGE_BYTES, 1, device)
        with contextlib.closing(client):
            expect_own_streams(vars(client), "the HF3FS client")
            yield client


@contextlib.contextmanager
def manager(
    client: Any, page: torch.Tensor, move: Callable[[torch.Tensor, str], None]
) -> Iterator[Any]:
    """The connector's operation manager. `move` copies between the page and its buffer."""
    connector = SimpleNamespace(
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
            get_key_locations=lambda rank, keys: [0 for _ in keys],
        ),
        _gather_or_scatter_kv_caches=lambda ids, buffers, operation: move(buffers[0], operation),
    )
    operations = connector_module("hf3fs.hf3fs_connector").AsyncOperationManager(connector)
    try:
        expect_own_streams(vars(operations), "the HF3FS connector")
        queue = operations._save_queue
        with mock.patch.object(queue, "put", wraps=queue.put) as put:
            yield operations
        for part in put.call_args.args[0]:
            expect_own_streams({"event for a save": part}, "the HF3FS connector")
    finally:
        operations.shutdown()


def expect_done(operation: "futures.Future[bool]", verb: str) -> None:
    expect(futures.wait([operation], timeout=60).done, "the HF3FS connector's thread is stuck")
    expect(operation.result(), f"the HF3FS connector failed to {verb} a page")
