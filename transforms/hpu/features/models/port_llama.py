"""vLLM hands Llama to its Transformers backend, though its own model for it still ships."""

import ast

from forge import Context, Example, Transform

from ...recipes import MODELS

REGISTRY = "vllm/model_executor/models/registry.py"
NATIVE = "vllm.model_executor.models.llama:LlamaForCausalLM"
# The architectures that vLLM served with that model.
LIKE_LLAMA = (
    *("CwmForCausalLM", "InternLM3ForCausalLM", "IQuestCoderForCausalLM", "LlamaForCausalLM"),
    *("LlamaModel", "MistralModel"),
)
_REGISTER = f'for $it in $names:\n    $registry.register_model($it, "{NATIVE}")'


def rewrite(context: Context) -> None:
    handed_over = _handed_over(context)
    if "LlamaForCausalLM" not in handed_over or not context.has(NATIVE.replace(":", ".")):
        context.not_needed("vLLM has only one model for Llama")
        return
    file = context.file(MODELS.path)
    file.insert_first(
        file.function("register_model"),
        _REGISTER.replace("$names", repr([name for name in LIKE_LLAMA if name in handed_over])),
        it=file.new_name("architecture"),
        registry=file.imported("vllm.model_executor.models.registry.ModelRegistry"),
    )


def _handed_over(context: Context) -> list[object]:
    vllm = context.main.workspace
    for statement in vllm.outline(REGISTRY, []).tree.body if REGISTRY in vllm.sources else []:
        match statement:
            case ast.Assign([ast.Name("_TRANSFORMERS_SUPPORTED_MODELS")], ast.Dict(keys)):
                return [key.value for key in keys if isinstance(key, ast.Constant)]
    return []


TRANSFORM = Transform(
    id="port-llama",
    summary="Keep Llama on vLLM's own model",
    fault="Llama runs by other code than that for which Intel has tuned its operators.",
    why="vLLM now serves it through the Transformers backend.",
    change="The plugin registers vLLM's own model. `--model-impl transformers` still overrides it.",
    retire="When vLLM deletes that model.",
    example=Example(
        path=MODELS.path,
        before="""
            from vllm.model_executor.models.registry import ModelRegistry


            def register_model():
                register_others()
        """,
        after=f"""
            from vllm.model_executor.models.registry import ModelRegistry


            def register_model():
                for architecture in ['LlamaForCausalLM']:
                    ModelRegistry.register_model(architecture, "{NATIVE}")
                register_others()
        """,
    ),
    files=(MODELS.path,),
    rewrite=rewrite,
)
