"""Intel's runner serves an image only in a plain request to a model with causal attention."""

from ...recipes import PLATFORM, RUNNER, Delete, Extend, Never, Patch, Place, Unless, When, recipe
from ...rules.decodes import rebuilds_decodes
from ...rules.tags import OLDER_TAG, is_current

DECODES = RUNNER / "_create_decode_input_data"
ATTENTION = Place("vllm_gaudi/ops/hpu_mm_encoder_attention.py", "HpuMMEncoderAttention")
QWEN = Place("vllm_gaudi/models/qwen2_5_vl.py", "HPUQwen2_5_VLProcessingInfo")
_ENCODING = {
    "_get_model_mm_inputs": "8e8c6c4168a3",
    "_execute_mm_encoder": "70c4a97c6974",
    "_gather_mm_embeddings": "6349f561ca43",
    "_extract_mm_kwargs": "f61c1b40a35d",
}
IN_INTELS_DECODES = [
    Never(DECODES, "self.uses_mrope"),
    Patch(RUNNER.module, "- import torch.nn.functional as F"),
    Patch(
        DECODES,
        """
        - $axes: list[list[int]] = [[] for $_ in range(3)]

        + if self.uses_mrope:
        +     positions = self._axes_of_decodes(padded_index, num_decodes)
          $_ = torch.zeros($_, dtype=torch.int32, device="cpu")
        """,
    ),
]

TRANSFORM = recipe(
    id="plugin-images",
    summary="Serve images and video with LoRA, with drafts, under preemption, and in Gemma",
    fault=(
        "Gemma 3 answers wrongly about an image, and Qwen2.5-VL about a small one. Qwen3-VL with "
        "LoRA ends the engine."
    ),
    why=(
        "An image gets a causal mask, and is embedded before the adapters are set. Drafts lose "
        "their rotary axes. The plugin also forces a smallest size on Qwen's images."
    ),
    change=(
        "The runner encodes what the scheduler names, and embeds it after the adapters are set. "
        "Where the model says so, an image's tokens see each other."
    ),
    retire="When the plugin passes `forge verify --serving` without it.",
    not_needed=OLDER_TAG,
    rules=[
        When(
            is_current,
            Extend(RUNNER, "images.media.Media"),
            Delete(RUNNER, _ENCODING),
            Patch(
                RUNNER / "sample_tokens",
                """
                - ($embeds, $others) = self._get_model_mm_inputs($tokens, $_, $step, $ids)

                  ($mask, $logits_mask) = self._configure_lora($tokens, $*_)
                + $embeds, $others = self._embedded($step, $ids, $tokens, True, $mask)

                  $sorted = self._get_prompts_and_decodes($_)

                  ($mask, $logits_mask) = self._configure_lora($batch.token_ids, $*_)
                + $embeds, _ = self._embedded(
                +     $step, $sorted.decode_req_ids, $batch.token_ids, False, $mask
                + )

                - self._execute_model_generic($batch.token_ids, $*given, warmup_mode=$warm)
                + self._execute_model_generic(
                +     $batch.token_ids, $*given, warmup_mode=$warm, inputs_embeds=$embeds
                + )
                """,
            ),
            Patch(
                RUNNER / "load_model",
                """
                  self.model = get_model($*_)
                + $media.drop_unbuilt(self.model)
                """,
            ),
            Patch(
                PLATFORM / "check_and_update_config",
                """
                + $whole_images.keep_in_one_step($config)
                  $_ = $config.parallel_config
                """,
            ),
            Extend(
                RUNNER,
                "images.positions.Axes",
                replaces={"_align_and_pad_mrope_positions": "10a72dd8f0c2"},
            ),
            # The plain attention would let all images and windows of a batch see each other.
            Patch(
                ATTENTION / "_forward_sdpa",
                """
                + if cu_seqlens is not None and not $media.has_fused_attention():
                +     return super()._forward_sdpa(query, key, value, cu_seqlens)
                  ($_, $_) = $_.size()[:2]
                """,
            ),
            Delete(QWEN, {"get_hf_processor": "e576278d7d0c"}),
            Unless(rebuilds_decodes, *IN_INTELS_DECODES),
        )
    ],
)
