"""Attention within fixed chunks of the context, as in Llama 4."""

from ....runtime.plugin.runner import Runner


class ChunkedLayers(Runner):
    def _mark_chunked_layers(self) -> None:
        layers = self.vllm_config.compilation_config.static_forward_context.values()
        chunked = [it for it in layers if getattr(it, "attention_chunk_size", None)]
        for layer in chunked:
            self._check_chunks(vars(layer)["attention_chunk_size"])
            vars(layer.impl)["is_chunked_attention"] = True
        self.model_has_chunked_attention |= bool(chunked)

    def _check_chunks(self, size: int) -> None:
        if size % self.block_size:
            raise ValueError(
                f"Attention in chunks of {size} tokens is not supported on Gaudi with blocks of "
                f"{self.block_size}. Choose a --block-size that divides it."
            )
        if self.use_merged_prefill:
            raise ValueError(
                "Attention in chunks is not supported on Gaudi with merged prefill: the prompts "
                "would see each other. Unset VLLM_MERGED_PREFILL."
            )
