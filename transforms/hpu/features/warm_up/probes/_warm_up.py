"""Warm up a worker that has no cache."""

from typing import Any
from unittest import mock


def warm_up(worker: Any) -> None:
    with mock.patch("vllm_gaudi.v1.worker.hpu_model_runner.OnlineDefragmenter") as defragmenter:
        defragmenter.return_value = mock.Mock(enabled=False, resolve=int, resolve_all=list)
        worker.compile_or_warm_up_model()
