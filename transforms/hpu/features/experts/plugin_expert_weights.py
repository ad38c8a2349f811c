"""Intel's plain routers always take a softmax, and scale the chosen weights to a sum of 1."""

import ast

from forge import Context, Editor, Example, Transform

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
        _weigh_inputs(file)
        if context.has("vllm_gaudi.ops.hpu_fused_moe.select_experts_from_routed"):
            _route_any_scores(file)
    # The layer's class has changed its name between releases.
    package = "vllm.model_executor.layers.fused_moe"
    newer = f"{package}.routed_experts.RoutedExperts"
    layer = newer if context.has(newer) else f"{package}.layer.FusedMoE"
    context.needs(layer, "renormalize", "apply_router_weight_on_input")


def _weigh_inputs(file: Editor) -> None:
    for call in file.find("$layer.moe_op($tokens, $experts, $weights, $*rest)"):
        call.replace(
            "$layer.moe_op(*$routing.weighed($layer, $tokens, $experts, $weights), $*rest)"
        )


def _route_any_scores(file: Editor) -> None:
    """In each method of quantization."""
    for loaded in file.near(ast.FunctionDef, "def process_weights_after_loading"):
        if makes := file.find("$layer.moe_op = $_", loaded):
            file.insert_first(loaded, "$routing.use_one_group($layer)", layer=makes[0]["layer"])


TRANSFORM = Transform(
    id="plugin-expert-weights",
    summary="Choose and weigh a mixture's experts as its model says",
    fault="Llama 4, OLMoE with norm_topk_prob=false, and ERNIE with a router's bias are wrong.",
    why="The plugin takes a softmax, divides by the sum and weighs the outputs, for any model.",
    change="It divides and weighs where the layer asks. Other scores go to its grouped router.",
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
