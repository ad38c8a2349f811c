"""The hook that vLLM's RMSNorm and the plugin's both get."""

from collections.abc import Collection

from forge import Context, syntax

_HOOK = """
    if ($result := $oink.$helper($*arguments)) is not None:
        return $result
"""


def try_oink_first(
    context: Context, path: str, method: str, helper: str, known: Collection[str]
) -> None:
    """Make a layer's forward method return what the runtime helper gives, unless that is None."""
    file = context.file(path)
    forward = file.function(method)
    names = syntax.parameters(forward)
    file.recognise(forward, known, "a method of an input and a residual that only normalises")
    members = ("weight", "has_weight", "variance_epsilon", "variance_size_override")
    context.needs("vllm.model_executor.layers.layernorm.RMSNorm", *members)
    result = file.new_name("normalised")
    file.insert_first(forward, _HOOK, result=result, helper=helper, arguments=names)
