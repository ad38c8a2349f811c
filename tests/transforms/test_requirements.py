import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from forge.metadata import rewritten
from forge_transforms.hpu.rules.requirements import requirement_rules
from tests.support.trees import workspace

PIXTRAL = "vllm/model_executor/models/pixtral.py"
IMPORT = "from transformers.pixtral import PixtralRotaryEmbedding"


def changes(lines, files=None):
    return requirement_rules([*map(Requirement, lines)], workspace(files or {}))


@pytest.mark.parametrize(
    ("lines", "removed"),
    [
        ("regex numba torch unheard-of", "numba torch unheard-of"),
        ("regex numba pillow", ""),
        ("nvidia-ml-py regex TorchVision", "nvidia-ml-py TorchVision"),
    ],
)
def test_the_cut(lines, removed):
    assert [change.old for change in changes(lines.split())] == removed.split()


def test_an_extra_goes_with_its_last_requirement():
    lines = ["numba", "torch", 'av; extra == "audio"', 'helion; extra == "helion"']
    headers = ["Version: 1", "Provides-Extra: audio", "Provides-Extra: helion"]
    metadata = "\n".join([*headers, *(f"Requires-Dist: {line}" for line in lines)]).encode()
    assert rewritten(metadata, Version("1+a"), changes(lines)).decode().splitlines() == [
        "Version: 1+a",
        "Provides-Extra: audio",
        'Requires-Dist: av; extra == "audio"',
    ]


@pytest.mark.parametrize(
    ("line", "code", "new"),
    [
        ("transformers>=5", IMPORT, ["transformers<5.17,>=5"]),
        ("transformers<5", IMPORT, []),
        ("transformers<5.17,>=5", IMPORT, []),
        ("transformers>=5", f"if OLD:\n    {IMPORT}", []),
    ],
)
def test_transformers_is_capped_only_for_that_import(line, code, new):
    assert [change.new for change in changes([line], {PIXTRAL: code})] == new
