"""MiniMax M3's parser finds a call whose tag lacks its bracket, whole and in a stream."""

import importlib
from unittest import mock

from ....verify.probes import NotNeeded, expect
from ....verify.probes._support import has_module

PARSER = "vllm_gaudi.entrypoints.openai.tool_parsers.minimax_m3"
_TAGS = (
    "<tool_call>",
    'invoke name="weather">',
    "<city>Haifa",
    "</city>",
    "</invoke>",
    "</tool_call>",
)


def probe() -> None:
    if not has_module(PARSER):
        raise NotNeeded("the plugin has no such parser")
    module, request = importlib.import_module(PARSER), mock.Mock(tools=[])
    said = "".join(module.NS + tag for tag in _TAGS)

    calls = module.MinimaxM3PyToolParser(mock.Mock()).extract_tool_calls(said, request).tool_calls
    expect([it.function.name for it in calls] == ["weather"], "the call is returned as text")

    stream = module.MinimaxM3PyToolParser(mock.Mock()).extract_tool_calls_streaming
    deltas = [
        stream(said[:at], said[: at + 1], new, [], [], [], request) for at, new in enumerate(said)
    ]
    parts = [call.function.arguments or "" for it in deltas if it for call in it.tool_calls]
    expect("".join(parts) == calls[0].function.arguments, "a stream loses the call")
