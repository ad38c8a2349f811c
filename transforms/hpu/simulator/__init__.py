"""Gaudi's documented limits on a CPU. See docs/simulator.md.

The lower layer (`habana`) stands in for Habana's library, and Intel's plugin runs on it. The upper
one (`platform`, `worker`) takes the plugin's place where that is absent or switched off. Both load
through entry points, so they are active in every process that inherits the environment.

This code runs in the user's interpreter, which has no forge: it imports only the standard
library, torch, vllm and itself. `__main__` and `staging`, which start it, are the exceptions.
"""

import os
from importlib.metadata import entry_points

PLATFORM_PLUGIN = "forge_simulator"


def register_platform() -> str | None:
    """vLLM allows one platform plugin at a time, so give way to Intel's."""
    allowed = os.environ.get("VLLM_PLUGINS")
    for plugin in entry_points(group="vllm.platform_plugins"):
        enabled = allowed is None or plugin.name in allowed.split(",")
        if enabled and plugin.module.startswith("vllm_gaudi"):
            return None
    return f"{__name__}.platform.SimulatedHpuPlatform"
