"""With block-wise FP8, Intel's plugin hands a layer's bias over in the place of a scale."""

import ast

from forge import Context, Example, Transform, syntax

OPS = "vllm_gaudi/extension/ops.py"
LINEAR = "apply_fp8_linear_hpu"


def rewrite(context: Context) -> None:
    file = context.file(OPS)
    parameters = syntax.parameters(file.function(LINEAR))
    caller = file.function("apply_block_fp8_linear_hpu")
    calls = [it for it in syntax.find(caller, ast.Call) if syntax.word_of(it.func) == LINEAR]
    if len(calls) != 1 or "bias" not in parameters:
        raise file.drift(caller, f"one call of {LINEAR}, which takes a bias")
    [call] = calls
    given = dict(zip(parameters, call.args, strict=False))
    if "bias" in given or any(keyword.arg == "bias" for keyword in call.keywords):
        context.not_needed("the bias is passed as the bias")
    elif call.args and syntax.word_of(call.args[-1]) == "bias" and not call.keywords:
        *others, bias = call.args
        file.replace(call, f"{LINEAR}($*others, bias=$bias)", others=others, bias=bias)
    else:
        raise file.drift(call, "the bias as the last argument")


TRANSFORM = Transform(
    id="plugin-fp8-bias",
    summary="Add the bias of a layer whose FP8 weights have a scale for each block",
    fault="A block-wise FP8 model with biases fails on a shape at its first request, or is wrong",
    why="The bias is passed by position, and lands in the parameter for the input's scale.",
    change="It is passed by name.",
    retire="When the plugin passes it by name.",
    example=Example(
        path=OPS,
        before="""\
def apply_block_fp8_linear_hpu(x, layer, bias):
    return apply_fp8_linear_hpu(x, layer.weight, bias)


def apply_fp8_linear_hpu(x, weight, input_scale=None, bias=None): ...
""",
        after="""\
def apply_block_fp8_linear_hpu(x, layer, bias):
    return apply_fp8_linear_hpu(x, layer.weight, bias=bias)


def apply_fp8_linear_hpu(x, weight, input_scale=None, bias=None): ...
""",
    ),
    files=(OPS,),
    rewrite=rewrite,
)
