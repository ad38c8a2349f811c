"""vLLM has deleted the sampler that the runner makes, and custom processors have a new form."""

from forge import Context, Example, Transform

from ..rules import porting
from ..rules.runner import RUNNER, RUNNER_FILE

REJECTION = "vllm_gaudi/v1/sample/hpu_rejection_sampler.py"
PROCESSORS = "vllm.v1.worker.gpu.sample.logits_processor"
_OURS = "vllm._forge.sampling"
STAND_INS = {
    "vllm.v1.sample.sampler.Sampler": f"{_OURS}.stand_ins.Sampler",
    "vllm.v1.sample.rejection_sampler": f"{_OURS}.stand_ins",
    "vllm.v1.sample.logits_processor.build_logitsprocs": f"{_OURS}.slot_processors.pool",
}
READ_BY_HELPERS = {
    PROCESSORS: (
        "build_custom_logits_processors(vllm_config,req_states,is_pooling_model,custom_logitsprocs)"
    ),
    f"{PROCESSORS}.LogitsProcessor": (
        "add_request(self,req_idx,sampling_params) apply_staged_writes(self) apply(self,logits,ctx)"
    ),
}


def rewrite(context: Context) -> None:
    if not porting.has_lost(context, "vllm.v1.sample", "sampler"):
        context.not_needed("vLLM has the sampler that the plugin's runner makes")
        return
    porting.redirect(context, STAND_INS)
    for owner, members in READ_BY_HELPERS.items():
        context.needs(owner, *members.split())
    # The stand-ins cannot sample, so `plugin-sampler` must have taken their calls away.
    context.needs(RUNNER.rpartition(".")[0], "forge_plugin_sampler")


TRANSFORM = Transform(
    id="port-sampler",
    summary="Do without vLLM's deleted sampler, and run custom logits processors of the new form",
    fault="ModuleNotFoundError: No module named 'vllm.v1.sample.sampler'",
    why="vLLM has deleted its first model runner, with its sampler and its logits processors.",
    change=(
        "`plugin-sampler` does the sampling, so small stand-ins replace the rest. Custom "
        "processors are loaded and called as vLLM's second runner does."
    ),
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=RUNNER_FILE,
        before="from vllm.v1.sample.sampler import Sampler\n",
        after="from vllm._forge.sampling.stand_ins import Sampler\n",
    ),
    files=(RUNNER_FILE, REJECTION),
    rewrite=rewrite,
)
