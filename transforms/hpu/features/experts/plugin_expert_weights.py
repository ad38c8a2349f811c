"""Intel's plain routers always take a softmax, and scale the chosen weights to a sum of 1."""

import ast

from forge import Context, Example, Transform, syntax

from ...recipes import EXPERTS

SCALING = "$weights /= $weights.sum($*_)"


def rewrite(context: Context) -> None:
    for file in context.files():
        for function in file.near(ast.FunctionDef, "topk_weights"):
            for scaling in file.find(SCALING, function):
                tests = [it.test for it in file.ancestors(scaling.node) if isinstance(it, ast.If)]
                if any("renormalize" in ast.unparse(test) for test in tests):
                    context.not_needed("the routers ask whether to renormalize")
                    continue
                layers = {ast.unparse(it["layer"]) for it in file.find("$layer.top_k", function)}
                if len(layers) != 1:
                    raise file.drift(scaling.node, "a router that takes top_k from one layer")
                scaling.replace("if $layer.renormalize:\n    $_", layer=layers.pop())
    # The layer's class has changed its name between releases.
    package = "vllm.model_executor.layers.fused_moe"
    newer = f"{package}.routed_experts.RoutedExperts"
    context.needs(newer if context.has(newer) else f"{package}.layer.FusedMoE", "renormalize")
    if context.has("vllm_gaudi.ops.hpu_fused_moe.select_experts_from_routed"):
        file = context.file(EXPERTS.path)
        loaded = file.function("HPUUnquantizedFusedMoEMethod.process_weights_after_loading")
        layer = syntax.parameters(loaded)[1]
        file.insert_first(loaded, "$routing.use_one_group($layer)", layer=layer)


TRANSFORM = Transform(
    id="plugin-expert-weights",
    summary="Choose and weigh a mixture's experts as its model says",
    fault="OLMoE, with norm_topk_prob=false, or ERNIE, with a router's bias, gives wrong tokens",
    why="The plugin takes a plain softmax and divides by the sum, whatever the model says.",
    change="It divides where the layer asks for it. Other scores go to its grouped router.",
    retire="When the plugin's routers read the layer's `renormalize`.",
    example=Example(
        path="vllm_gaudi/ops/hpu_fused_moe.py",
        before="""\
def route(layer, scores):
    topk_weights, ids = scores.topk(layer.top_k)
    topk_weights /= topk_weights.sum(-1, keepdim=True)
    return topk_weights, ids
""",
        after="""\
def route(layer, scores):
    topk_weights, ids = scores.topk(layer.top_k)
    if layer.renormalize:
        topk_weights /= topk_weights.sum(-1, keepdim=True)
    return topk_weights, ids
""",
    ),
    files=("vllm_gaudi/*",),
    triggers=("topk_weights.sum",),
    rewrite=rewrite,
)
