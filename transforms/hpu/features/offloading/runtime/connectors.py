"""Which KV connectors Gaudi's runner can serve.

It keeps keys and values apart, and has no hook around each layer, which most connectors need.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from ....runtime.plugin.configs import Config

EVERYWHERE = ("OffloadingConnector", "MultiConnector")
# Intel has code or recipes for these.
_INTELS = ("Nixl", "LMCache")


def unported(config: Config) -> list[str]:
    """Those that a vLLM later than the plugin's own cannot have."""
    ported = (*EVERYWHERE, *["NixlConnector"] * is_staged(config))
    return [name for name, _, _ in _connectors(config) if name not in ported]


def is_staged(config: Config) -> bool:
    """Whether NIXL is asked for through the host, on a vLLM for which forge has that."""
    transfers = vars(config.kv_transfer_config) if config.kv_transfer_config else {}
    kind = transfers.get("kv_connector"), transfers.get("kv_buffer_device")
    if kind != ("NixlConnector", "cpu") or config.model_config.is_hybrid:
        return False
    from vllm.v1.worker.worker_base import WorkerBase

    return hasattr(WorkerBase, "poll_kv_transfers") and not transfers.get("enable_kv_checksum")


def against(config: Config) -> Iterator[str]:
    model = config.model_config
    for name, module, settings in _connectors(config):
        if not (module or name in EVERYWHERE or name.startswith(_INTELS)):
            yield f"{name} is not supported on Gaudi. For offloading, use OffloadingConnector."
        if name == "OffloadingConnector":
            if (spec := settings.get("spec_name", "CPUOffloadingSpec")) != "CPUOffloadingSpec":
                yield f"{spec} is not supported on Gaudi. Offload to the host's memory alone."
            if model.is_hybrid or model.runner_type == "pooling":
                yield "Offloading is not supported on Gaudi for a model with states, or pooling."
    if config.ec_transfer_config:
        yield "A connector for the encoder's cache is not supported on Gaudi. Start without it."


def _connectors(config: Config) -> Iterator[tuple[str, str | None, Mapping[str, Any]]]:
    """vLLM turns --kv-offloading-size into a connector only after the platform's check."""
    waiting = [vars(config.kv_transfer_config)] if config.kv_transfer_config else []
    while waiting:
        it = waiting.pop()
        settings = it.get("kv_connector_extra_config") or {}
        if it.get("kv_connector"):
            yield it["kv_connector"], it.get("kv_connector_module_path"), settings
        waiting += settings.get("connectors", ())
    if config.cache_config.kv_offloading_size:
        is_native = config.cache_config.kv_offloading_backend == "native"
        yield "OffloadingConnector" if is_native else "LMCacheMPConnector", None, {}
