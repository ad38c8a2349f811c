"""The plugin replaces what vLLM does after loading weights with a copy, which has gone stale."""

import ast

from forge import Context, Example, Transform, syntax

from ...porting.moves import FITS, is_outgrown
from ...recipes import ATTENTION, AddMethods

WEIGHTS = "vllm_gaudi/ops/hpu_weights.py"
UPSTREAM = "vllm.model_executor.model_loader.utils.process_weights_after_loading"
KNOWN = {"2996f4423358"}
_BODY = """
# With the CPU as its target, vLLM leaves each weight where it is.
$upstream($model, $config, $torch.device("cpu"))
"""
_HOOK = """
def process_weights_after_loading(self, act_dtype=None):
    # vLLM calls this of every module, with no argument, and this class is one.
    pass
"""


def rewrite(context: Context) -> None:
    if not is_outgrown(context):
        context.not_needed(FITS)
        return
    file = context.file(WEIGHTS)
    copy = file.function("hpu_process_weights_after_loading")
    file.recognise(copy, KNOWN, "vLLM's steps after loading, less the moves between devices")
    model, config, _ = syntax.parameters(copy)
    first, *rest = copy.body[ast.get_docstring(copy) is not None :]
    names = {"upstream": file.imported(UPSTREAM), "torch": file.imported("torch")}
    file.replace(first, _BODY, model=model, config=config, **names)
    file.remove(*rest, with_comments=True)
    file.remove_unused_imports()
    context.needs(f"{UPSTREAM}(model,model_config,target_device)")
    if context.has("vllm.model_executor.model_loader.weight_utils.finalize_model_weights"):
        AddMethods(ATTENTION / "__init__", _HOOK)(context)


TRANSFORM = Transform(
    id="port-weights",
    summary="Run all that vLLM does after it has loaded the weights",
    fault="A model's own last step after loading is skipped, and there is no error.",
    why="The plugin's copy of that function lacks the hooks that vLLM has gained since.",
    change="It calls vLLM's function, with a target that moves no weight.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=WEIGHTS,
        before="""
            import torch


            def hpu_process_weights_after_loading(model, config, device):
                finish_some_layers(model)
        """,
        after="""
            import torch
            from vllm.model_executor.model_loader.utils import process_weights_after_loading


            def hpu_process_weights_after_loading(model, config, device):
                # With the CPU as its target, vLLM leaves each weight where it is.
                process_weights_after_loading(model, config, torch.device("cpu"))
        """,
    ),
    files=(WEIGHTS, ATTENTION.path),
    rewrite=rewrite,
)
