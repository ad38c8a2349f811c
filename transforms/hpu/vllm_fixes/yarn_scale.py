"""vLLM's YaRN always scales by its default, whatever the config says."""

import ast

from forge import Context, Example, Transform

ROPES = "vllm/model_executor/layers/rotary_embedding/__init__.py"
LAYER = "vllm.model_executor.layers.rotary_embedding.yarn_scaling_rope.YaRNScalingRotaryEmbedding"


def rewrite(context: Context) -> None:
    file = context.file(ROPES)
    if (layer := context.signature(LAYER)) and "mscale_all_dim" in layer.parameters:
        context.not_needed("YaRN takes its scale from the config")
        return
    test = file.one("$_ == 'yarn'", file.function("get_rope"))
    branch = file.enclosing(test.node, ast.If)
    assert branch
    choice = next((it for it in branch.body if file.find("$_.items()", it)), branch)
    taken = {it.value for it in ast.walk(choice) if isinstance(it, ast.Constant)}
    if "attn_factor" in taken and isinstance(choice, ast.Assign):
        rope = file.one("$rope.items()", choice)["rope"]
        code = "$settings |= $ropes.yarn_scale($rope)"
        file.insert_after(choice, code, settings=ast.unparse(choice.targets[0]), rope=rope)
    else:
        raise file.drift(choice, "settings for YaRN that have a factor for attention")


TRANSFORM = Transform(
    id="yarn-scale",
    summary="Scale attention under YaRN as the model's config says",
    fault="Ministral 3 answers wrongly from its first token on, on any device.",
    why="`get_rope` drops `mscale`, `mscale_all_dim` and `attention_factor`.",
    change="It makes the factor for attention from them, as transformers does.",
    retire="When the oldest supported vLLM reads them.",
    example=Example(
        path=ROPES,
        before="""
            def get_rope(kind, rope):
                if kind == "yarn":
                    extra = {k: v for k, v in rope.items() if k in ("attn_factor",)}
                    return YaRN(**extra)
        """,
        after="""
            from vllm._forge import ropes as forge_ropes
            def get_rope(kind, rope):
                if kind == "yarn":
                    extra = {k: v for k, v in rope.items() if k in ("attn_factor",)}
                    extra |= forge_ropes.yarn_scale(rope)
                    return YaRN(**extra)
        """,
    ),
    files=(ROPES,),
    rewrite=rewrite,
)
