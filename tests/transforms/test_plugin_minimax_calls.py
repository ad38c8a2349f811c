from forge import Status
from forge_transforms.hpu.features.models.plugin_minimax_calls import PARSER, TRANSFORM
from tests.support.toy_plugin import executed
from tests.support.trees import apply, assert_unchanged, tidy


def test_a_stream_is_mended_in_all_that_has_been_said():
    code = "def extract_tool_calls_streaming(self, before, now, new):\n    return now\n"
    text = apply(TRANSFORM, {PARSER: code})[1][PARSER]
    stream = executed(text, NS="#", INVOKE_START="#<invoke")["extract_tool_calls_streaming"]
    assert stream(None, "", "invoke #invoke name", "") == "invoke #<invoke name"


def test_a_parser_that_knows_the_tag_needs_nothing():
    code = tidy(TRANSFORM.example.before) + "BARE = NS + 'invoke'\n"
    assert assert_unchanged(TRANSFORM, PARSER, code).status is Status.NOT_NEEDED
