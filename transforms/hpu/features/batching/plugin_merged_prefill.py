"""In a merged prefill, a chunk attends to all of its last cached block, however full that is."""

from forge import Context, Example, Transform

from ...recipes import RUNNER

KNOWN_BIASES = {"359ba51a4bde", "edc16a365791"}


def rewrite(context: Context) -> None:
    file = context.file(RUNNER.path)
    make_bias = file.function("HPUModelRunner._make_attn_bias")
    file.recognise(make_bias, KNOWN_BIASES, "a bias that is made from whole blocks")
    size = file.one("$_.repeat_interleave($size, dim=-1)", make_bias)["size"]
    form = file.function("HPUModelRunner._form_prefill_batch")
    made = file.one("$bias = self._make_attn_bias($*_)", form)
    contents = file.one("$_ = $contents.context_lens", form)["contents"]
    file.insert_after(
        made.statement,
        "$merged_prefill.hide_unfilled_slots($bias, $contents.context_lens, $size)",
        bias=made["bias"],
        contents=contents,
        size=size,
    )


TRANSFORM = Transform(
    id="plugin-merged-prefill",
    summary="Keep a chunk of a merged prefill from seeing its own later tokens",
    fault="With `VLLM_MERGED_PREFILL=true`, a prompt that comes in chunks gets wrong logits.",
    why=(
        "The mask opens whole cached blocks. Where a chunk starts inside a block, the rest of that "
        "block holds the chunk's own tokens, or another request's."
    ),
    change="The mask hides the slots that lie beyond the request's computed tokens.",
    retire="When the plugin's mask takes the length of the context.",
    example=Example(
        path=RUNNER.path,
        before="""
            import torch


            class HPUModelRunner:
                def _make_attn_bias(self, blocks):
                    return blocks.repeat_interleave(self.block_size, dim=-1)

                def _form_prefill_batch(self, batch):
                    lengths = batch.context_lens
                    bias = self._make_attn_bias(batch.blocks)
                    return bias, lengths
        """,
        after="""
            import torch
            from vllm._forge.plugin.batching import merged_prefill as forge_merged_prefill


            class HPUModelRunner:
                def _make_attn_bias(self, blocks):
                    return blocks.repeat_interleave(self.block_size, dim=-1)

                def _form_prefill_batch(self, batch):
                    lengths = batch.context_lens
                    bias = self._make_attn_bias(batch.blocks)
                    forge_merged_prefill.hide_unfilled_slots(bias, batch.context_lens, \
self.block_size)
                    return bias, lengths
        """,
    ),
    files=(RUNNER.path,),
    rewrite=rewrite,
)
