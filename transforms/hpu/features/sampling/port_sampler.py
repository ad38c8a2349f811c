"""vLLM has deleted the sampler that the runner makes, and custom processors have a new form."""

import ast

from forge import Context

from ...recipes import RUNNER, Extend, Needs, When, recipe
from .stock_sampler import DROP_SAMPLER, lost_sampler

PROCESSORS = "vllm.v1.worker.gpu.sample.logits_processor"
BUILD = "vllm.v1.sample.logits_processor.build_logitsprocs"


def _build_no_processors(context: Context) -> None:
    file = context.file(RUNNER.path)
    for call in file.calls(BUILD):
        if not isinstance(keyword := file.parent(call), ast.keyword):
            raise file.drift(call, "processors that are built only for the batch")
        file.remove_item(keyword)
    file.move_imports({BUILD: None})


TRANSFORM = recipe(
    id="port-sampler",
    summary="Do without vLLM's deleted sampler, and run custom logits processors of the new form",
    fault="ModuleNotFoundError: No module named 'vllm.v1.sample.sampler'",
    why="vLLM has deleted its first model runner, with its sampler and its logits processors.",
    change=(
        "`plugin-sampler` does the sampling, so the runner makes none. Custom processors are "
        "loaded and called as vLLM's second runner does."
    ),
    not_needed="vLLM has the sampler that the plugin's runner makes",
    rules=[
        When(
            lost_sampler,
            DROP_SAMPLER,
            _build_no_processors,
            Extend(RUNNER, "sampling.slot_processors.SlotProcessors"),
            Needs(
                PROCESSORS,
                "build_custom_logits_processors(vllm_config,req_states,is_pooling_model,custom_logitsprocs)",
                "LogitsProcessor.add_request(self,req_idx,sampling_params)",
                "LogitsProcessor.apply_staged_writes(self)",
                "LogitsProcessor.apply(self,logits,ctx)",
            ),
        ),
    ],
)
