"""The plugin's Mamba layer is built by a copy of vLLM's constructor, less its case of one group."""

from forge import Context

from ...recipes import MIXER, Delete, Patch, When, has, recipe


def _start_unsplit(context: Context) -> None:
    file, forward = (MIXER / "forward").open(context)
    assert forward
    file.insert_before(forward, "_split_weights_ready = False")


TRANSFORM = recipe(
    id="plugin-mamba-layer",
    summary="Build Mamba layers as vLLM does, and read their multipliers as it gives them",
    fault="Granite 4 on two cards ends in an AssertionError, and Falcon-H1 in one about shapes.",
    why=(
        "The plugin's constructor needs a group for each card, where vLLM's repeats the one. It "
        "also takes a row of multipliers for a vector."
    ),
    change="vLLM's constructor builds the layer, and the multipliers are cut on their last axis.",
    retire="When the plugin's goes on to vLLM's.",
    not_needed="the plugin's Mamba layer is of an earlier form",
    rules=[
        When(
            has(MIXER / "_init_split_weights"),
            Delete(MIXER, {"__init__": "a84b3740b19a bbb2ab838d77"}),
            _start_unsplit,
            Patch(
                MIXER / "forward",
                """
                - $multipliers[$gate:]
                + $multipliers[..., $gate:]

                - $multipliers[:$gate]
                + $multipliers[..., :$gate]
                """,
            ),
        )
    ],
)
