"""The plugin replaces layers of vLLM's, and ignores what it does not know of their arguments."""

from ...recipes import RUNNER, Extend, recipe

TRANSFORM = recipe(
    id="plugin-layer-arguments",
    summary="Refuse a model whose layers ask for something that the plugin would ignore",
    fault="A model with clamped experts or a router of its own answers wrongly, with no error.",
    why="The plugin's layers read only the arguments that Intel's models set.",
    change=(
        "Each argument of attention, experts, norms, rotary and Mamba layers is honoured, harmless "
        "for a reason, or refused when it is set. A new one is refused."
    ),
    retire="When the plugin checks them itself.",
    rules=[Extend(RUNNER, "layers.checks.CheckedLayers")],
)
