"""A layer that reads another's cache no longer makes keys and values only to drop them."""

import ast

from forge import Context, syntax

from ...porting.moves import FITS, is_outgrown
from ...recipes import ATTENTION, ROTARY, Patch, When, recipe

_QUERY_ALONE = """
if $key is None:
    return self.forward_oot($positions, $query, $query)[0], None
"""


def _rotate_query_alone(context: Context) -> None:
    file = context.file(ROTARY.path)
    for method in file.near(ast.FunctionDef, "def forward_oot"):
        if (names := syntax.parameters(method)[1:4]) and names[0] == "positions":
            values = dict(zip(("positions", "query", "key"), names, strict=True))
            file.insert_first(method, _QUERY_ALONE, **values)


TRANSFORM = recipe(
    id="port-shared-layers",
    summary="Rotate and attend without keys, in a layer that reads another's cache",
    fault="Gemma 4 with shared layers: AttributeError: 'NoneType' object has no attribute 'shape'",
    why="vLLM gives such a layer None for its keys and values.",
    change="The plugin's rotary layers and its attention take that.",
    not_needed=FITS,
    files=(ROTARY.path,),
    rules=[
        When(
            is_outgrown,
            _rotate_query_alone,
            Patch(
                ATTENTION / "forward",
                """
                  $_ = self.v_cache($value, $*_)

                  $_ = self.k_cache($key, $*_)

                  $query = $query.view($_, $_, -1)

                + if $key is None:  # only their shape is read
                +     $key = $query.new_empty(*$query.shape[:-1], self.num_kv_heads, self.head_size)
                +     $value = $key
                  $key = $key.view(-1, self.num_kv_heads, self.head_size)
                """,
            ),
        ),
    ],
)
