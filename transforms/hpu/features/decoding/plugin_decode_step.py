"""Intel's runner lists every block of every row in Python at each step, and uploads seven lists."""

import ast

from forge import Context

from ...recipes import (
    BATCH,
    RUNNER,
    Delete,
    Extend,
    Needs,
    NewBody,
    Patch,
    Place,
    Step,
    When,
    recipe,
)
from ...rules.decodes import BUILDS_ON, rebuilds_decodes

DEFRAGMENTER = Place("vllm_gaudi/extension/defragmentation.py", "OnlineDefragmenter")
METADATA = "vllm_gaudi.v1.attention.backends.hpu_attn.HPUAttentionMetadataV1"


def _ask_for_drafts(context: Context) -> None:
    """Whether there are any is all that is read of their metadata."""
    file, step = (RUNNER / "sample_tokens").open(context)
    assert step
    read = file.one("$drafts = $decodes.spec_decode_metadata", step)
    choice = file.one("if $drafts is None:\n    $*_\nelse:\n    $*_", step, drafts=read["drafts"])
    assert isinstance(choice.node, ast.If)
    file.replace(choice.node.test, "not $decodes.has_drafts", decodes=ast.unparse(read["decodes"]))
    read.remove()


INPUTS: list[Step] = [
    Extend(RUNNER, "decoding.inputs.DecodeInputs"),
    NewBody(
        RUNNER / "_create_decode_input_data",
        "76a32ab571fc",
        """
        counts = num_scheduled_tokens[:num_decodes]
        inputs = self._decode_inputs(counts, context_lens, block_table_cpu_tensor, scheduler_output)
        return DecodeInputData(num_decodes, **inputs)
        """,
    ),
    NewBody(
        RUNNER / "_prepare_inputs",
        "bc71b315ec0d",
        """
        counts = [scheduler_output.num_scheduled_tokens[it] for it in self.input_batch.req_ids]
        prefills = self._prepare_prefill_inputs(num_prefills, num_decodes, counts)
        return prefills, self._prepare_decode_inputs(num_decodes, counts, scheduler_output)
        """,
    ),
    Needs(METADATA, "make_decode_metadata"),
    Patch(
        RUNNER.module / "DecodeInputData",
        """
        - spec_decode_metadata: $_ = None
        + has_drafts: bool = False
        """,
    ),
    _ask_for_drafts,
    Delete(
        RUNNER,
        {
            "get_habana_paged_attn_buffers": "a19874b8e3f9",
            "_get_cumsum_and_arange": "56e3f30cea5e",
            "_prepare_input_ids": "de3e5449840d",
            "_prepare_spec_decode_inputs": "d3aa4219688c",
            "_resolve_all_blocks": "35ba76f8dcff",
        },
    ),
    Delete(RUNNER.module, {"gather_list": "b9baab3066d1"}),
    Patch(RUNNER.module, "- import torch.nn.functional as F"),
    Patch(
        RUNNER / "__init__",
        """
        - self.input_ids_cpu = $_

        - self.positions_np = $_

        - self.arange_np = $_

        - self.input_ids_hpu = $_

        - self.async_output_copy_stream = $_
        """,
    ),
    Patch(
        DEFRAGMENTER / "__init__",
        """
          self.fwd_mapping_table = []
        + self.fwd_mapping_array = None
        """,
    ),
    Patch(
        DEFRAGMENTER / "update_mapping",
        """
          self.fwd_mapping_table[$_] = $_
        + self.fwd_mapping_array = None
        """,
    ),
]
ANSWER = [
    Extend(RUNNER, "decoding.answers.AnswersLater"),
    Delete(RUNNER.module, {"AsyncHPUModelRunnerOutput": "0964ca8f9dd1"}),
    Patch(
        RUNNER / "sample_tokens",
        """
        - if $_ or $_:
        -     $*_
        - else:
        -     $_ = torch.empty((0, 1), $*_)
        + self._keep_tokens_in_flight()

        - if self.use_async_scheduling:
        -     self.input_batch.prev_sampled_token_ids = $_
        -     $*_
        - else:
        -     $*on_the_host
        + if not self.use_async_scheduling:
        +     $*on_the_host

        # The loop after it writes the same.
        - for $_ in self.input_batch.req_ids[:$_]:
        -     $*_
        -     self.input_batch.num_tokens[$_] += $_

        - AsyncHPUModelRunnerOutput($*_, model_runner_output=$answer)
        + self._answer_later($answer)
        """,
    ),
    Patch(
        BATCH / "__init__",
        """
        - self.prev_sampled_token_ids = None

        - self.prev_sampled_token_ids_invalid_indices = None

        - self.prev_req_id_to_index = None
        """,
    ),
]
SORTING = [
    Extend(RUNNER, "decoding.sorting.OnlyDecodes"),
    Patch(
        RUNNER / "sample_tokens",
        """
        - if not self.vllm_config.speculative_config:
        -     ensure_multi_token_decodes_last($batch, $step.num_scheduled_tokens)
        + if not (self.vllm_config.speculative_config or self._is_steady):
        +     ensure_multi_token_decodes_last($batch, $step.num_scheduled_tokens)
        """,
    ),
    Patch(
        RUNNER / "_update_states",
        """
        # Forge's sampler does not read what this uploads.
        - if $changed:
        -     self.input_batch.refresh_sampling_metadata()
        + if $changed and self.is_pooling_model:
        +     self.input_batch.refresh_sampling_metadata()
        """,
    ),
]

TRANSFORM = recipe(
    id="plugin-decode-step",
    summary="Prepare a step of decoding with arrays, one upload and one download",
    fault="With many rows or long contexts, the host takes longer for a step than the card does.",
    why=(
        "The runner lists every block of every row in Python, uploads seven tensors, and waits for "
        "the card whenever a request has logprobs."
    ),
    change=(
        "NumPy makes the inputs from the block table, and they go to the card in one copy. Tokens "
        "and logprobs come back in one, for which only vLLM's reader of the answer waits."
    ),
    retire="When `python -m benchmarks.step` finds the plugin's own step no slower.",
    not_needed=f"It needs the plugin's newest tag, and each of {', '.join(BUILDS_ON)}.",
    rules=[When(rebuilds_decodes, *INPUTS, *ANSWER, *SORTING)],
)
