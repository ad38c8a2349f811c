from types import SimpleNamespace as Object

import pytest

from forge_transforms.hpu.features.windows.plugin_chunked_attention import TRANSFORM
from forge_transforms.hpu.features.windows.runtime.chunks import ChunkedLayers
from tests.support.toy_plugin import forged, runner_with

pytestmark = pytest.mark.usefixtures("all_code_is_known")


def test_the_size_is_read_from_the_text_config_wherever_that_is():
    text = forged(TRANSFORM)
    assert ".text_config" not in text
    assert "maybe_set_chunked" not in text


def runner(chunk, merges=False):
    layers = {
        "local": Object(attention_chunk_size=chunk, impl=Object()),
        "global": Object(impl=Object()),
    }
    config = Object(compilation_config=Object(static_forward_context=layers))
    settings = {
        "block_size": 128,
        "use_merged_prefill": merges,
        "model_has_chunked_attention": False,
    }
    return runner_with(ChunkedLayers, vllm_config=config, **settings), layers


def test_the_layers_say_which_have_chunks():
    marking, layers = runner(256)
    marking._mark_chunked_layers()
    assert marking.model_has_chunked_attention
    assert [vars(it.impl) for it in layers.values()] == [{"is_chunked_attention": True}, {}]


@pytest.mark.parametrize(
    ("chunk", "merges", "cause"), [(200, False, "--block-size"), (256, True, "merged")]
)
def test_what_the_masks_cannot_do_is_refused(chunk, merges, cause):
    with pytest.raises(ValueError, match=cause):
        runner(chunk, merges)[0]._mark_chunked_layers()
