"""Tell whether vLLM runs on Gaudi."""


def is_hpu() -> bool:
    # Imported late: resolving the platform during import re-enters the plugin loader.
    from vllm.platforms import current_platform

    return bool(current_platform.device_type == "hpu")
