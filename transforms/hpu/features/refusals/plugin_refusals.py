"""Intel's plugin accepts requests, settings and models that its runner cannot serve."""

import ast

from forge import Context, Drift, Editor, Example, Transform, syntax

from ...recipes import ATTENTION, PLATFORM
from ...recipes.hooking import add_methods
from . import sampling_fields

PARAMS = "vllm/sampling_params.py"

# A plugin that has gained a refused feature would read one of these names.
SIGNS_OF_SUPPORT = (
    "CrossAttentionSpec",
    "IntermediateTensors",
    "_maybe_init_alibi_biases",
    "decode_context_parallel_size",
    "enable_return_routed_experts",
    "late_interaction_params",
    "prefill_context_parallel_size",
    "prompt_embeds",
    "watermark_config",
)
_VALIDATE_REQUEST = """
@classmethod
def validate_request(cls, processed_inputs, params) -> None:
    {refusals}.check_request(processed_inputs, params, refused_fields={fields})
"""


def rewrite(context: Context) -> None:
    context.each(_check_in_platform, _check_in_attention, _expect_no_support)
    context.needs("vllm.platforms.interface.Platform.validate_request(cls,processed_inputs,params)")


def _check_in_platform(context: Context) -> None:
    file = context.file(PLATFORM.path)
    hook = file.function("HpuPlatform.check_and_update_config")
    file.insert_first(hook, "$unsupported.check_config($config)", config=syntax.parameters(hook)[1])
    fields, refusals = (
        _refused_fields(context, file, hook),
        file.runtime("plugin.refusals.unsupported"),
    )
    add_methods(file, hook, _VALIDATE_REQUEST.format(refusals=refusals, fields=fields))


def _refused_fields(context: Context, file: Editor, hook: ast.FunctionDef) -> list[str]:
    refused = []
    for name in _sampling_fields(context):
        if name in sampling_fields.REFUSED:
            refused.append(name)
        elif name not in sampling_fields.KNOWN:
            # vLLM derives a private field from the others: no request sets it.
            is_public = not name.startswith("_")
            refused += [name] * is_public
            fate = "a request that sets it is refused" if is_public else "it may be ignored"
            reason = f"forge does not know SamplingParams.{name}, so {fate}"
            file.leave(hook, reason, feature=f"the sampling parameter {name}")
    return refused


def _sampling_fields(context: Context) -> list[str]:
    vllm = context.main.workspace
    for statement in vllm.outline(PARAMS, []).tree.body if PARAMS in vllm.sources else []:
        if isinstance(statement, ast.ClassDef) and statement.name == "SamplingParams":
            fields = [field for field in statement.body if isinstance(field, ast.AnnAssign)]
            return [ast.unparse(field.target) for field in fields]
    raise Drift(PARAMS, None, "the class SamplingParams", "none")


def _check_in_attention(context: Context) -> None:
    file = context.file(ATTENTION.path)
    constructor = file.function("HPUAttentionImpl.__init__")
    if "alibi_slopes" not in syntax.parameters(constructor):
        raise file.drift(constructor, "attention that is given its alibi_slopes")
    file.insert_first(constructor, "$unsupported.check_attention(alibi_slopes)")


def _expect_no_support(context: Context) -> None:
    for file in context.files(*SIGNS_OF_SUPPORT):
        for mention in file.mentions(*SIGNS_OF_SUPPORT):
            context.report(file.drift(mention, "no support for a feature that forge refuses"))


TRANSFORM = Transform(
    id="plugin-refusals",
    summary="Refuse by name the requests, settings and models that the plugin cannot serve",
    fault=(
        "One request with `prompt_embeds` ends the engine. Whisper fails with an empty "
        "`NotImplementedError`. Bloom, once it starts, answers without its position bias."
    ),
    why="The plugin checks no request, and its runner ignores what it does not implement.",
    change=(
        "The platform checks each request and the engine's config, and raises a ValueError that "
        "names the feature and the way round. docs/refusals.md lists them."
    ),
    retire="When the plugin serves or refuses all of these itself.",
    example=Example(
        path=ATTENTION.path,
        before="""
            import torch


            class HPUAttentionImpl(torch.nn.Module):
                def __init__(self, alibi_slopes):
                    self.alibi_slopes = alibi_slopes
        """,
        after="""
            import torch
            from vllm._forge.plugin.refusals import unsupported as forge_unsupported


            class HPUAttentionImpl(torch.nn.Module):
                def __init__(self, alibi_slopes):
                    forge_unsupported.check_attention(alibi_slopes)
                    self.alibi_slopes = alibi_slopes
        """,
    ),
    files=(PLATFORM.path, ATTENTION.path, "vllm_gaudi/v1/worker/*"),
    rewrite=rewrite,
)
