"""The plugin's monkey-patches of what forge rewrites: how to see them, and which are known."""

import ast

from forge import Editor, syntax

GRANITE_TABLE = "ALL_DECODER_LAYER_TYPES"
# What a patch overwrites, and the transform whose work it would hide.
REPLACED_BY = {
    "batched_count_greater_than": "batched-count",
    "gather_logprobs": "batched-count",
    "cleanup_dist_env_and_memory": "empty-cache",
    "batch_write": "cuda-streams",
    GRANITE_TABLE: "granite-layer-types",
    "get_num_layers_by_block_type": "layer-counts",
    "use_sequence_parallel_moe": "sequence-parallel-moe",
    "free_blocks": "free-blocks",
    "sanitize_layer_refs": "layer-refs",
    "restore_layer_refs": "layer-refs",
    "apply_logit_bias": "logit-bias",
    "apply_write": "logit-bias",
    "can_replace_layer": "lora-subclass",
    "_can_view_as_2d": "oink-dispatch",
}
# The fingerprint of each definition that may be deleted, by the name that it had. For a new one:
# read Intel's change, make sure that a transform does all that it does, and add it here.
_KNOWN = {
    "_hpu_cleanup_dist_env_and_memory": "1ce619a64122 be28e7152584",
    "_hpu_batched_count_greater_than": "0e0baca4feb0",
    "_patch_batched_count_greater_than": "c52edddd0e35",
    "patch_hf3fs_mock_client": "ed128ff19297 a60b38563213",
    "_patch_hf3fs_mock_client_for_cpu_only": "26dd5031e42b",
    "_hpu_gather_logprobs": "efd8d4a546a4",
    "_patch_gather_logprobs": "7feca21dcecc",
    "_patch_cleanup_dist_env_and_memory": "32ddcdc17742",
    "_hpu_free_blocks": "83083a24334f",
    "_ORIGINAL_FREE_BLOCKS": "fdab511a0490",
    "_patch_free_blocks": "c11e26a779f4",
    "_GRANITE_LEGACY_LAYER_ALIASES": "773ae5f4f6b9",
    "_patch_granite_hybrid_layer_types": "86b296846f88",
    "_hpu_get_num_layers_by_block_type": "404212568c45",
    "_patch_get_num_layers_by_block_type": "816d573c7d79",
    "_patch_use_sequence_parallel_moe": "dfcc86524836",
}
KNOWN_CODE = {fingerprint for versions in _KNOWN.values() for fingerprint in versions.split()}
_SETTERS = ("setattr", "object", "patch")


def overwrites(file: Editor) -> list[tuple[ast.expr, str]]:
    """Each place that sets one of those names on a module or a class."""
    found = []
    for node in file.near(ast.expr, *REPLACED_BY):
        name = (syntax.word_of(node) or "").rpartition(".")[2]
        if name in REPLACED_BY and not syntax.is_inert(file.statement(node)):
            match node, file.parent(node):
                case ast.Attribute(ast.Name("self")), _:
                    pass
                case (ast.Attribute(ctx=ast.Store()), _) | (_, ast.Subscript(ctx=ast.Store())):
                    found.append((node, name))
                case ast.Constant(), ast.Call(setter) if syntax.word_of(setter) in _SETTERS:
                    found.append((node, name))
                case ast.Constant(), ast.Tuple() | ast.List() | ast.Dict() | ast.Assign():
                    found.append((node, name))
                case _ if name == GRANITE_TABLE:
                    found.append((node, name))
    return found
