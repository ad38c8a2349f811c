"""Intel's decode counts a head's sink once for each block of the KV cache."""

from ...recipes import OPERATORS, Patch, recipe

TRANSFORM = recipe(
    id="plugin-sinks",
    summary="Count a sink once in a decode, however long the context",
    fault="gpt-oss answers wrongly once a context is longer than one block of the cache.",
    why="Each block adds the sink to its own sum, and the fused softmax leaves it out.",
    change="One block of each request has the sink, and the fused softmax is for layers without.",
    retire="When the plugin adds the sink to a request's sum.",
    rules=[
        Patch(
            OPERATORS / "pipelined_pa",
            """
              $_ = grouped_max($most, $_, $rows)

              $_ = block2batch($_, $mapping, $_)

            + $sink = $decodes.in_one_block($sink, $mapping, $rows)
              $most = torch.maximum($most, $sink)

            - get_config().fused_block_softmax
            + $sink is None and $_
            """,
        ),
    ],
)
