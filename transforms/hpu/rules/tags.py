"""Tell the plugin's newest tag from the older ones, which keep Intel's code for some features."""

from forge import Context

OLDER_TAG = "This tag of the plugin is older than the code that this builds on."
NEW_IN_THE_TAG = "vllm_gaudi/models/minimax_m3.py"


def is_current(context: Context) -> bool:
    return context.exists(NEW_IN_THE_TAG)
