import pytest

from forge_transforms.hpu.porting.port_signatures import COMMUNICATOR, TRANSFORM
from forge_transforms.hpu.recipes import Place
from tests.support.porting import LATER
from tests.support.toy_plugin import forged, run


def with_base(parameters):
    base = f"class Base:\n    def __init__(self, group, {parameters}): ...\n"
    return LATER | {"vllm/distributed/base.py": base}


def test_a_constructor_passes_on_each_new_option_with_its_default():
    text = forged(TRANSFORM, COMMUNICATOR, vllm=with_base("fast=False, *, name='tp'"))
    assert "(self, group, fast=False, name='tp')" in text
    assert "__init__(group, fast=fast, name=name)" in text


@pytest.mark.parametrize(
    ("parameters", "old", "new"),
    [
        ("fast=False", "self, group", "self, group, fast"),
        ("fast=False", "self, group", "self, group, **more"),
        ("fast=False", "__init__(group", "__init__(group, True"),
        ("fast=False", "__init__(group", "__init__(group, fast=True"),
        ("required", "", ""),
        ("computed=default()", "", ""),
    ],
)
def test_what_is_taken_or_given_or_has_no_plain_default_is_left(parameters, old, new):
    outcome, texts = run(TRANSFORM, old, new, vllm=with_base(parameters))
    assert not outcome.drift
    assert COMMUNICATOR.path not in texts


def test_a_backend_takes_the_spec():
    backend = Place("vllm_gaudi/v1/attention/backends/hpu_attn.py")
    assert "block_sizes(kv_cache_spec=None):" in forged(TRANSFORM, backend)
