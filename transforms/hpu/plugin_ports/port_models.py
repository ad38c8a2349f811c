"""vLLM hands more and more models to its Transformers backend, which takes one flat row."""

import ast

from forge import Context, Example, Transform

from ..rules import porting
from ..rules.runner import RUNNER_FILE

MODELS_FILE = "vllm_gaudi/models/__init__.py"
REGISTRY = "vllm/model_executor/models/registry.py"
LLAMA = "vllm.model_executor.models.llama.LlamaForCausalLM"
# Those that vLLM served with its own Llama, on which the plugin is tuned.
LIKE_LLAMA = (
    *("CwmForCausalLM", "InternLM3ForCausalLM", "IQuestCoderForCausalLM", "LlamaForCausalLM"),
    *("LlamaModel", "MistralModel"),
)


def rewrite(context: Context) -> None:
    if not porting.is_outgrown(context):
        context.not_needed(porting.FITS)
        return
    context.each(_flatten, _keep_llama)


def _flatten(context: Context) -> None:
    file = context.file(RUNNER_FILE)
    load = file.function("HPUModelRunner.load_model")
    patches = file.one("apply_model_specific_patches(self)", load)
    patches.insert_before("$flat_models.flatten_inputs(self.model)")
    context.needs("vllm.model_executor.models.transformers.base.Base", "forward")


def _keep_llama(context: Context) -> None:
    if context.has(LLAMA) and (names := [it for it in LIKE_LLAMA if it in _handed_over(context)]):
        file = context.file(MODELS_FILE)
        registry = file.imported("vllm.model_executor.models.registry.ModelRegistry")
        native = ":".join(LLAMA.rsplit(".", 1))
        code = "\n".join(f'$registry.register_model("{name}", "{native}")' for name in names)
        file.insert_first(file.function("register_model"), code, registry=registry)


def _handed_over(context: Context) -> list[object]:
    vllm = context.main.workspace
    for statement in vllm.outline(REGISTRY, []).tree.body if REGISTRY in vllm.sources else []:
        match statement:
            case ast.Assign([ast.Name("_TRANSFORMERS_SUPPORTED_MODELS")], ast.Dict(keys)):
                return [key.value for key in keys if isinstance(key, ast.Constant)]
    return []


TRANSFORM = Transform(
    id="port-models",
    summary="Serve the models that vLLM has handed to its Transformers backend",
    fault="Llama, Qwen2 and others end in a RuntimeError about shapes, once two requests meet.",
    why="The plugin's batches have a row for each request. That backend takes a single row.",
    change="Its inputs are flattened. Llama stays with vLLM's own model, which still ships.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=RUNNER_FILE,
        before="""
            from vllm.model_executor.layers.fused_moe import FusedMoE


            class HPUModelRunner:
                def load_model(self):
                    apply_model_specific_patches(self)
        """,
        after="""
            from vllm.model_executor.layers.fused_moe import FusedMoE
            from vllm._forge import flat_models as forge_flat_models


            class HPUModelRunner:
                def load_model(self):
                    forge_flat_models.flatten_inputs(self.model)
                    apply_model_specific_patches(self)
        """,
    ),
    files=(RUNNER_FILE, MODELS_FILE),
    rewrite=rewrite,
)
