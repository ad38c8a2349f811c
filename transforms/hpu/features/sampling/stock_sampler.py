"""What goes with the sampler that Intel's runner makes: all that fed it, or read its results."""

import ast

from forge import Context

from ...recipes import (
    BATCH,
    PACKAGE,
    RUNNER,
    Delete,
    DeleteModule,
    Patch,
    Place,
    Step,
    Wherever,
    has,
    lost,
)

lost_sampler = lost("vllm.v1.sample", "sampler")
# Only the oldest tag has it. It keeps vLLM's sampler, and all that feeds that.
has_unified_attention = has(RUNNER / "unified_execute_model")


def _drop_xgrammar(context: Context) -> None:
    """Only the runner's own path for grammars used it."""
    file = context.file(RUNNER.path)
    imports = file.near(ast.Import, "import xgrammar")
    for block in {file.parent(it) for it in imports}:
        if not isinstance(block, ast.If) or len(block.orelse) != len(imports):
            raise file.drift(imports[0], "a lazy loader for each import of xgrammar")
        kept = [it for it in block.body if it not in imports]
        file.replace(block, "if $test:\n    $*kept", test=block.test, kept=kept)


DROP_SAMPLER = Patch(RUNNER / "__init__", "- self.sampler = Sampler()")
REPLACED: list[Step] = [
    _drop_xgrammar,
    Delete(
        RUNNER,
        {
            "_run_sampling": "fae686dc6b42",
            "apply_grammar_bitmask": "e5b196ef016a b7eab6f691bd",
            "_get_structured_output_request_order": "4cf0208b0a31",
        },
    ),
]
REPLACED_UNLESS_UNIFIED = [
    Patch(RUNNER / "__init__", "- self.rejection_sampler = RejectionSampler(self.sampler)"),
    Patch(
        RUNNER / "execute_model",
        """
        - self.batch_changed = $changed

        - $changed = self._update_states($step)
        + self._update_states($step)
        """,
    ),
    Wherever(RUNNER / "__init__", "- self.batch_changed = False"),
    Delete(
        RUNNER,
        {
            "_prepare_sampling": "236c4830dfc5",
            "_generate_req_id_output_token_ids_lst": "925661a21233",
            "_build_logprobs_output": "8f32c08c7905",
        },
    ),
    Wherever(BATCH, "- self._invalidate_prompt_token_ids_cache()"),
    Delete(
        BATCH,
        {
            "make_selective_sampling_metadata": "9ae2fa42ccbb 17583fe8f86f",
            "_get_cached_prompt_token_ids": "3263f690e9f6",
            "_invalidate_prompt_token_ids_cache": "23ec7d79b355",
        },
    ),
    Delete(Place("vllm_gaudi/utils.py"), {"async_h2d_update": "9b56cec7cdf4"}),
    DeleteModule(
        Place("vllm_gaudi/v1/sample/hpu_rejection_sampler.py"),
        PACKAGE / "register_ops",
        "8c9338c2183f 5ea15236e5f7 9a92f92dbac3 c9609f33d7e5 "
        "5c5199e2beae e18c12803aee 66d5c545341b",
    ),
]
