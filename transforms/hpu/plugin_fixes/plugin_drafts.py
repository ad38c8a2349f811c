"""Intel's runner gives each draft token a row of the decode batch, and lays them out wrongly."""

import ast

from forge import Context, Example, Transform, syntax

from ..rules.runner import BATCH, RUNNER, RUNNER_FILE, SCHEDULER_OUTPUT

SAME_BLOCKS = """
    for ($i, $n) in enumerate($_):
        $own = $table[$i, :$n].tolist()
        $*checks
        $tables.extend([$own] * $rows)
"""
BLOCKS_SEEN = """
    for $i, $n in enumerate($scheduled[:$count]):
        $tables += $steps.blocks_seen($table[$i], $computed[$i], $n, $rows, $size)
"""
PLACEHOLDERS = """
    for $i in range(len($drafts)):
        if len($drafts[$i]) == 0:
            $drafts[$i] = [-1]
"""


def rewrite(context: Context) -> None:
    context.each(
        _lay_out_rows, _write_drafts, _decode_padded_prompts, _drop_placeholders, _share_blocks
    )


def _lay_out_rows(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    decodes = file.function("HPUModelRunner._create_decode_input_data")
    _, count, scheduled, computed, *_ = syntax.parameters(decodes)
    slots = file.one("$_ = $blocks * $size + $_", decodes)
    loop = file.one(SAME_BLOCKS, decodes)
    if not all(isinstance(it, ast.Assert) for it in syntax.effective(loop["checks"])):
        raise file.drift(loop.node, "a loop that only lists each request's blocks")
    values = {"count": count, "scheduled": scheduled}
    loop.replace(BLOCKS_SEEN, computed=computed, size=slots["size"], **values)
    code = "$steps.divert_padding($blocks[:$count], $scheduled[:$count], self._PAD_BLOCK_ID)"
    slots.insert_before(code, **values)
    context.needs(RUNNER, "_PAD_BLOCK_ID")


def _write_drafts(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    inputs = file.function("HPUModelRunner._prepare_inputs")
    output = syntax.parameters(inputs)[1]
    file.insert_first(inputs, "$steps.write_drafts(self, $output)", output=output)
    context.needs(BATCH, "req_id_to_index", "num_tokens_no_spec", "token_ids_cpu")
    context.needs(SCHEDULER_OUTPUT, "scheduled_spec_decode_tokens")


def _decode_padded_prompts(context: Context) -> None:
    """The scheduler pads a prompt of which one token is left with drafts, like a decode."""
    file = context.file(RUNNER_FILE)
    for deciding in file.near(ast.FunctionDef, "def _is_prompt"):
        drafts = file.one("$it = $_.scheduled_spec_decode_tokens.get($_)", deciding)["it"]
        file.one("$_ < $_", deciding).replace("$_ and not $drafts", drafts=drafts)


def _drop_placeholders(context: Context) -> None:
    """A draft of -1 costs a row, and no grammar takes it."""
    file = context.file(RUNNER_FILE)
    proposing = file.function("HPUModelRunner.propose_ngram_draft_token_ids")
    file.one(PLACEHOLDERS, proposing).remove(with_comments=True)


def _share_blocks(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    constructor = file.function("HPUModelRunner.__init__")
    finalizing = file.one("vllm_gaudi.extension.runtime.finalize_config()", constructor)
    config = syntax.parameters(constructor)[1]
    finalizing.insert_before("$steps.share_blocks($config)", config=config)
    context.needs("vllm_gaudi.extension.runtime", "get_config")
    context.needs("vllm_gaudi.extension.config.Config", "_data")


TRANSFORM = Transform(
    id="plugin-drafts",
    summary="Keep the KV cache right under speculative decoding",
    fault="With n-gram drafts, requests that run together get wrong tokens and poison the cache",
    why=(
        "The padding after a request's drafts overwrites the keys and values of its first token. A "
        "draft that starts a new block does not see it, nor any block under contiguous attention."
    ),
    change=(
        "Padding goes to the pad block, each row gets the blocks up to its own token, and drafts "
        "switch contiguous paged attention off."
    ),
    retire="When the plugin passes `forge verify --serving` without it.",
    example=Example(
        path=RUNNER_FILE,
        before="""\
import torch


class HPUModelRunner:
    def _create_decode_input_data(self, count, scheduled, computed, table, rows, blocks):
        seen = []
        for i, n in enumerate(computed // self.block_size + 1):
            own = table[i, :n].tolist()
            seen.extend([own] * rows)
        slots = blocks * self.block_size + computed % self.block_size
        return seen, slots
""",
        after="""\
import torch
from vllm._forge import steps as forge_steps


class HPUModelRunner:
    def _create_decode_input_data(self, count, scheduled, computed, table, rows, blocks):
        seen = []
        for i, n in enumerate(scheduled[:count]):
            seen += forge_steps.blocks_seen(table[i], computed[i], n, rows, self.block_size)
        forge_steps.divert_padding(blocks[:count], scheduled[:count], self._PAD_BLOCK_ID)
        slots = blocks * self.block_size + computed % self.block_size
        return seen, slots
""",
    ),
    files=(RUNNER_FILE,),
    rewrite=rewrite,
)
