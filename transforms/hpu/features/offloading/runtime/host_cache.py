"""The worker's side of vLLM's offloading connector: it copies blocks to the host and back.

Each copy is made in the order of the device's other work, so none needs to be waited for.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from vllm.config import get_current_vllm_config
from vllm.distributed.kv_transfer.kv_connector.v1 import offloading_connector
from vllm.distributed.kv_transfer.kv_connector.v1.offloading.common import OffloadingWorkerMetadata


class Blocks(Protocol):
    block_ids: Sequence[int]
    block_indices: Sequence[int]  # on the card: which of its request's blocks comes first


class Job(Protocol):
    req_id: str
    src_spec: Blocks
    dst_spec: Blocks


class Jobs(Protocol):
    """`vllm.distributed.kv_transfer.kv_connector.v1.offloading.common.OffloadingConnectorMetadata`"""

    load_jobs: dict[int, Job]
    store_jobs: dict[int, Job]
    jobs_to_flush: set[int] | None


class HostCache:
    def __init__(self, spec: Any, *_: object) -> None:
        """The host's memory is counted in chunks of several blocks."""
        self._config, self._chunk = get_current_vllm_config(), spec.blocks_per_chunk
        self._chunks = spec.num_chunks if hasattr(spec, "num_chunks") else spec.num_blocks
        self._layers: list[str] = []
        self._copies: list[Tensor] = []
        self._stores: dict[int, Job] = {}
        self._loaded: set[str] = set()
        self._done = OffloadingWorkerMetadata()

    def register_kv_caches(self, kv_caches: Mapping[str, object]) -> None:
        """Also after sleep, which what the host holds outlasts."""
        self._layers = [*kv_caches]
        self._copies = self._copies or [
            torch.empty(self._chunks * self._chunk, *it.shape[1:], dtype=it.dtype, device="cpu")
            for it in self._caches()
        ]

    def handle_preemptions(self, jobs: Jobs) -> None:
        for id in jobs.store_jobs.keys() & (jobs.jobs_to_flush or ()):
            self._store(id, jobs.store_jobs.pop(id))

    def start_kv_transfers(self, jobs: Jobs) -> None:
        self._stores = jobs.store_jobs
        for id, job in jobs.load_jobs.items():
            self._load(id, job)

    def prepare_store_kv(self, jobs: Jobs) -> None:
        """vLLM leaves this out in a step without tokens, so `get_finished` stores."""

    def get_finished(self, finished_req_ids: set[str]) -> tuple[set[str], set[str]]:
        while self._stores:
            self._store(*self._stores.popitem())
        loaded, self._loaded = self._loaded, set()
        return set(), loaded

    def take_failed_recving(self) -> set[str]:
        return set()

    def build_connector_worker_meta(self) -> object:
        done, self._done = self._done, OffloadingWorkerMetadata()
        return done if done.completed_jobs else None

    def shutdown(self) -> None:
        self._copies = []

    def _store(self, id: int, job: Job) -> None:
        start = time.perf_counter()
        on_card, on_host = self._places(job.src_spec, job.dst_spec)
        for cache, copy in zip(self._caches(), self._copies, strict=True):
            copy[on_host] = cache.index_select(0, on_card).cpu()
        self._finish(id, self._done.transfer_stats.store, len(on_host), start)

    def _load(self, id: int, job: Job) -> None:
        start = time.perf_counter()
        on_card, on_host = self._places(job.dst_spec, job.src_spec)
        for cache, copy in zip(self._caches(), self._copies, strict=True):
            cache.index_copy_(0, on_card, copy[on_host].to(cache.device, non_blocking=True))
        self._finish(id, self._done.transfer_stats.load, len(on_host), start)
        if not getattr(job, "sync", False):  # the scheduler does not wait for such a one
            self._loaded.add(job.req_id)

    def _finish(self, id: int, counter: Any, blocks: int, start: float) -> None:
        size = blocks * sum(it[0].nbytes for it in self._copies)
        counter.record(size, time.perf_counter() - start)
        self._done.mark_completed(id)

    def _places(self, on_card: Blocks, on_host: Blocks) -> tuple[Tensor, Tensor]:
        blocks, chunks = (torch.tensor(it.block_ids, dtype=torch.long) for it in (on_card, on_host))
        within = (chunks[:, None] * self._chunk + torch.arange(self._chunk)).flatten()
        skipped = on_card.block_indices[0] % self._chunk
        return blocks.to(self._config.device_config.device), within[skipped:][: len(blocks)]

    def _caches(self) -> list[Tensor]:
        """With a row for each block. They are not kept here, so that sleep frees them."""
        layers = self._config.compilation_config.static_forward_context
        parts = (it for name in self._layers for it in layers[name].kv_cache if it is not None)
        size = self._config.cache_config.block_size
        return [it.view(-1, size, *it.shape[1:]) for it in {id(it): it for it in parts}.values()]


def register() -> None:
    offloading_connector.OffloadingConnectorWorker = HostCache
