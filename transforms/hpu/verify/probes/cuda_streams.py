"""The KV connectors work on Gaudi's own streams, and wait for what writes their data."""

import tempfile
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from . import NotNeeded, expect
from . import _hf3fs as hf3fs
from ._hf3fs import PAGE_BYTES
from ._streams import (
    VALUE,
    connector_module,
    expect_filled,
    expect_own_streams,
    expect_side_stream,
    filling,
    recorded,
    zeros,
)
from ._support import hpu

FILLED = bytes([VALUE]) * PAGE_BYTES
TOO_EARLY = "a page was saved before it had been written"


def probe_hf3fs_mock_client() -> None:
    page = zeros(PAGE_BYTES)
    with hf3fs.mock_client() as (client, file):
        with filling(page):
            filled = recorded()
        written = client.batch_write([0], [page], filled)
        expect(written == [PAGE_BYTES], f"the HF3FS mock client's batch_write returned {written}")
        expect(file.read_bytes() == FILLED, TOO_EARLY)


def probe_hf3fs_real_client() -> None:
    page, loaded = zeros(PAGE_BYTES), zeros(PAGE_BYTES)
    with hf3fs.real_client(page.device) as client:
        with filling(page):
            filled = recorded()
        client.batch_write([0], [page], filled)
        expect_filled(client.shm_w_tensor, TOO_EARLY)
        client.shm_r_tensor.fill_(VALUE)
        client.batch_read([0], [loaded])
        expect_filled(loaded, "the HF3FS client returned before it had read a page")


def probe_hf3fs_connector() -> None:
    page, loaded = zeros(PAGE_BYTES), zeros(PAGE_BYTES)

    def move(buffer: torch.Tensor, operation: str) -> None:
        expect_side_stream("the page is not copied on the stream that the connector waits for")
        target, source = (buffer, page) if operation == "gather" else (loaded, buffer)
        target.copy_(source)

    with hf3fs.mock_client() as (client, file), hf3fs.manager(client, page, move) as manager:
        with filling(page):
            saved = manager.submit_save_operation("request", [0], ["hash"])
        hf3fs.expect_done(saved, "save")
        expect(file.read_bytes() == FILLED, TOO_EARLY)
        hf3fs.expect_done(manager.submit_load_operation("request", [0], ["hash"]), "load")
        expect_filled(loaded, "the HF3FS connector reported a page before it had loaded it")


def probe_hidden_states() -> None:
    module = connector_module("example_hidden_states_connector")
    real = module.ExampleHiddenStatesConnector
    if not hasattr(real, "_get_copy_stream"):
        raise NotNeeded("this release's hidden-states connector uses no stream")
    cache = zeros(1, 2, 2, 4)
    connector = mock.MagicMock(_copy_stream=None, _kv_cache=cache, _block_size=2, _req_futures={})
    connector._get_copy_stream = lambda: real._get_copy_stream(connector)
    submit = _submit_write if hasattr(real, "_submit_async_write") else _save_layer
    with tempfile.TemporaryDirectory() as folder:
        connector._storage_path = folder
        request = SimpleNamespace(
            req_id="request", filename=f"{folder}/states", token_ids=torch.arange(2), block_ids=[0]
        )
        with filling(cache):
            tensors, copied = submit(module, connector, request)
    copied.synchronize()
    expect_filled(tensors["hidden_states"], "hidden states were saved before they were written")


def probe_mooncake_store() -> None:
    real = connector_module("mooncake.store.worker", "mooncake_store.worker").MooncakeStoreWorker
    page = zeros(PAGE_BYTES)
    worker = mock.MagicMock(kv_role="kv_producer", _capacity_only=False)
    request = mock.Mock(can_save=True, load_spec=None, current_event=None)
    metadata = mock.MagicMock(requests=[request])
    with filling(page):
        if hasattr(real, "wait_for_save"):
            real.wait_for_save(worker, metadata)
        if request.current_event is None:  # older releases save here
            real.get_finished(worker, set(), metadata)
    _expect_covers([request.current_event], page, "the Mooncake store")


def probe_umbp() -> None:
    real = connector_module("umbp.runtime.embedded")._MoriWorkerHandle
    page = zeros(PAGE_BYTES)
    handle = mock.MagicMock(_gpu_devices=[0])
    with filling(page):
        real._submit_store(handle, ())
    *_, events, _ = handle._executor.submit.call_args.args
    _expect_covers(events, page, "the UMBP connector")


def _submit_write(module: Any, connector: Any, request: Any) -> tuple[Any, Any]:
    """The tensors that the connector would save, and the event that it would wait for first."""
    module.ExampleHiddenStatesConnector._submit_async_write(connector, request)
    _, tensors, copied, *_ = connector._executor.submit.call_args.args
    return tensors, copied


def _save_layer(module: Any, connector: Any, request: Any) -> tuple[Any, Any]:
    """The same in older releases, which copy during the forward pass."""
    from vllm.model_executor.models.extract_hidden_states import CacheOnlyAttentionMetadata

    connector.cache_layers, connector._pending_copies = ["layer"], []
    metadata = module.ExampleHiddenStatesConnectorMetadata(requests=[request])
    connector._get_connector_metadata.return_value = metadata
    context = SimpleNamespace(slot_mapping={"layer": torch.arange(2, device="hpu")})
    with mock.patch.object(module, "get_forward_context", return_value=context):
        module.ExampleHiddenStatesConnector.save_kv_layer(
            connector, "layer", connector._kv_cache, mock.Mock(spec=CacheOnlyAttentionMetadata)
        )
    [(tensors, copied, *_)] = connector._pending_copies
    return tensors, copied


def _expect_covers(events: list[Any], page: torch.Tensor, who: str) -> None:
    """A sending thread waits for these events, and then reads the page."""
    for event in events:
        expect(event is not None, f"{who} records no event for a page")
        expect_own_streams({"event": event}, who)
        hpu.current_stream().wait_event(event)
    expect_filled(page, f"{who} would send a page before it has been written")
