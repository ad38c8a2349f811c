"""The plugin knows an FP8 cache only by a name of its own."""

from ...recipes import ATTENTION, PLATFORM, Patch, Wherever, recipe

TRANSFORM = recipe(
    id="plugin-fp8-cache",
    summary="Take `--kv-cache-dtype fp8`",
    fault="KeyError: torch.uint8",
    why=(
        "The plugin calls it `fp8_inc`. Layers that share a cache, as Gemma 4's do, also read it "
        "without widening it, and gpt-oss's keys are narrowed twice."
    ),
    change="`fp8` and `fp8_e4m3` mean `fp8_inc`, and other narrow types are refused by name.",
    retire="When the plugin takes vLLM's names.",
    rules=[
        Patch(
            PLATFORM / "check_and_update_config",
            """
            + $cache.rename($config)
              $_ = $config.parallel_config
            """,
        ),
        Wherever(
            ATTENTION / "forward",
            """
            - $stored.index_select(0, $slots)
            + $cache.widened(self.k_cache, $stored.index_select(0, $slots))
            """,
        ),
        Wherever(
            ATTENTION / "forward",
            """
            - $it = $it.to($stored.dtype)
            + $it = $cache.storable($it, $stored)
            """,
        ),
    ],
)
