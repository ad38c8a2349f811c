"""MiniMax M3 sometimes leaves out the bracket before `invoke`, and the call is then lost."""

import ast

from forge import Context, Example, Transform, syntax

PARSER = "vllm_gaudi/entrypoints/openai/tool_parsers/minimax_m3.py"
# Each method with the place of the parameter that holds all that the model has said.
_TEXTS = {"extract_tool_calls": 1, "extract_tool_calls_streaming": 2}
_MEND = '$text = $text.replace(NS + "invoke ", INVOKE_START + " ")'


def rewrite(context: Context) -> None:
    context.not_needed("the plugin has no such parser, or one that knows the tag without it")
    if not context.exists(PARSER) or context.file(PARSER).find("NS + 'invoke'"):
        return
    file = context.file(PARSER)
    for method in file.near(ast.FunctionDef, "def extract_tool_calls"):
        file.insert_first(method, _MEND, text=syntax.parameters(method)[_TEXTS[method.name]])


TRANSFORM = Transform(
    id="plugin-minimax-calls",
    summary="Find MiniMax M3's tool call where the model has left out a bracket",
    fault="The call is returned as text, or not at all in a stream.",
    why="The parser knows only the whole tag.",
    change="It puts the bracket back before it parses.",
    retire="When the oldest supported plugin knows that tag. Intel's main does.",
    example=Example(
        path=PARSER,
        before="""
            NS = "]<]minimax[>["
            INVOKE_START = NS + "<invoke"


            def extract_tool_calls(self, output):
                return parse(output)
        """,
        after="""
            NS = "]<]minimax[>["
            INVOKE_START = NS + "<invoke"


            def extract_tool_calls(self, output):
                output = output.replace(NS + "invoke ", INVOKE_START + " ")
                return parse(output)
        """,
    ),
    files=(PARSER,),
    rewrite=rewrite,
)
