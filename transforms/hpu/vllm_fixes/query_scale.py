"""Mistral's model looks for the scale of its queries only where Mistral's own format has it."""

from forge import Context, Example, Transform

MODEL = "vllm/model_executor/models/mistral.py"


def rewrite(context: Context) -> None:
    file = context.file(MODEL)
    constructor = file.function("MistralAttention.__init__")
    if "llama_4_scaling_beta'" in file.code(constructor).replace('"', "'"):
        context.not_needed("the model reads the scale from the rotary settings too")
        return
    setting = file.one("getattr($config, 'llama_4_scaling', None)", constructor)
    setting.replace("$_ or $ropes.query_scale($config)")


TRANSFORM = Transform(
    id="query-scale",
    summary="Scale Ministral 3's queries by their position, in transformers' format too",
    fault="Ministral 3 answers wrongly beyond the context that it was trained on, on any device.",
    why="transformers keeps that scale among the rotary settings, where vLLM does not look.",
    change="The attention layer looks there too.",
    retire="When the oldest supported vLLM does.",
    example=Example(
        path=MODEL,
        before="""
            class MistralAttention:
                def __init__(self, config):
                    self.scale = getattr(config, "llama_4_scaling", None)
        """,
        after="""
            from vllm._forge import ropes as forge_ropes
            class MistralAttention:
                def __init__(self, config):
                    self.scale = getattr(config, "llama_4_scaling", None) or forge_ropes.query_scale(config)
        """,  # noqa: E501
    ),
    files=(MODEL,),
    rewrite=rewrite,
)
