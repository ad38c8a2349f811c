"""transformers 5.15 keeps the size of Gemma 4's heads for each layer, and vLLM reads it by name."""

from forge import Context, Example, Transform

MODEL = "vllm/model_executor/models/gemma4.py"
LOADER = "vllm/transformers_utils/config.py"
_BY_NAME = "getattr($_, 'global_head_dim', $_)"


def rewrite(context: Context) -> None:
    if not (context.exists(MODEL) and context.file(MODEL).find(_BY_NAME)):
        context.not_needed("vLLM has no Gemma 4 that reads `global_head_dim`")
        return
    file = context.file(LOADER)
    loader = file.function("get_config")
    patch = file.one("patch_rope_parameters($config.get_text_config())", loader)
    patch.insert_before("$gemma.name_global_heads($config)")


TRANSFORM = Transform(
    id="gemma-heads",
    summary="Read the sizes of Gemma 4's heads with transformers 5.15 and later",
    fault="`AmbiguousGlobalPerLayerAttributeError: 'head_dim' is a per-layer attribute`",
    why="transformers turns `global_head_dim` into settings for single layers, as it loads them.",
    change="vLLM turns them back.",
    retire="When the oldest supported vLLM reads the settings of single layers.",
    example=Example(
        path=LOADER,
        before="""
            def get_config(config):
                patch_rope_parameters(config.get_text_config())
        """,
        after="""
            from vllm._forge import gemma as forge_gemma
            def get_config(config):
                forge_gemma.name_global_heads(config)
                patch_rope_parameters(config.get_text_config())
        """,
    ),
    files=(LOADER, MODEL),
    rewrite=rewrite,
)
