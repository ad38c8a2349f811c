"""Intel's runner keeps a sliding window only roughly, and only where some layers have none."""

import ast

from forge import Context, Editor, Example, Transform

from ..rules.runner import RUNNER_FILE

_ROUNDED = "$tables = [$table[-$_:] for $table in $all]"
_BUFFERS = (
    "($blocks, $rows, $usage) = self.get_habana_paged_attn_buffers($tables, $slots.tolist(), $*_)"
)
_EXACT = """
    $it = $windows.Windows($all, $slots, self.sliding_window, $size)
    $tables = $it.tables
"""
_PAST = "$lengths - $window + torch.arange($*range) - 1"


def rewrite(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    _end_decodes_exactly(file)
    _hide_earlier_slots(file)
    prefill = file.function("HPUAttentionMetadataProcessor._set_attn_bias_for_sliding_window")
    for last_hidden in file.find(_PAST, prefill):
        last_hidden.replace("$lengths - $window + torch.arange($*range)")
    for interleaved in file.find("is_interleaved($config.model_config.hf_text_config)"):
        # vLLM sets this one for a model that has the window in every layer.
        interleaved.replace("$_ or $config.cache_config.sliding_window")
    context.needs("vllm.config.cache.CacheConfig", "sliding_window")


def _end_decodes_exactly(file: Editor) -> None:
    decodes = file.function("HPUModelRunner._create_decode_input_data")
    rounded = file.one(_ROUNDED, decodes)
    buffers = file.one(_BUFFERS, decodes, tables=rounded["tables"])
    size = file.one("$_ = $_ * $size + $_", decodes)["size"]
    name = file.new_name("windows")
    rounded.replace(_EXACT, it=name, slots=buffers["slots"], size=size)
    code = "$usage = $it.bounds($blocks, $rows, $usage)"
    parts = {part: ast.unparse(buffers[part]) for part in ("blocks", "rows", "usage")}
    file.insert_after(buffers.statement, code, it=name, **parts)


def _hide_earlier_slots(file: Editor) -> None:
    mapping = file.function("HPUAttentionMetadataProcessor._set_block_mapping")
    branch = file.enclosing(file.one("$_ = $_.window_block_usage", mapping).node, ast.If)
    if branch is None:
        raise file.drift(mapping, "a branch for the blocks of a window")
    code = "$windows.hidden($slots, $usage) if $is_window else $_"
    file.one("$slots >= $usage.unsqueeze(-1)", mapping).replace(code, is_window=branch.test)


TRANSFORM = Transform(
    id="plugin-sliding-window",
    summary="Attend to exactly the tokens of a sliding window",
    fault="Beyond their window, models such as Gemma 3, Phi-3 and Mistral v0.1 give wrong tokens",
    why=(
        "Decodes see whole blocks of the cache, and a prompt's later chunks one token too many. A "
        "window that every layer has is not kept at all."
    ),
    change="The first block of a window is masked up to its start, for every model that has one.",
    retire="When the plugin masks the start of a window.",
    example=Example(
        path=RUNNER_FILE,
        before="""\
import torch


class HPUModelRunner:
    def _create_decode_input_data(self, tables, own, at):
        slots = own * self.block_size + at
        near = [table[-8:] for table in tables]
        blocks, rows, usage = self.get_habana_paged_attn_buffers(near, slots.tolist())


class HPUAttentionMetadataProcessor:
    def _set_block_mapping(self, metadata, usage, slots, is_window):
        if is_window:
            usage = metadata.window_block_usage
        return slots >= usage.unsqueeze(-1)

    def _set_attn_bias_for_sliding_window(self, cached, window, length):
        return cached - window + torch.arange(length) - 1
""",
        after="""\
import torch
from vllm._forge import windows as forge_windows


class HPUModelRunner:
    def _create_decode_input_data(self, tables, own, at):
        slots = own * self.block_size + at
        windows = forge_windows.Windows(tables, slots, self.sliding_window, self.block_size)
        near = windows.tables
        blocks, rows, usage = self.get_habana_paged_attn_buffers(near, slots.tolist())
        usage = windows.bounds(blocks, rows, usage)


class HPUAttentionMetadataProcessor:
    def _set_block_mapping(self, metadata, usage, slots, is_window):
        if is_window:
            usage = metadata.window_block_usage
        return forge_windows.hidden(slots, usage) if is_window else slots >= usage.unsqueeze(-1)

    def _set_attn_bias_for_sliding_window(self, cached, window, length):
        return cached - window + torch.arange(length)
""",
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)
