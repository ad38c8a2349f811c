"""Each release's sampling parameters are all classed."""

import ast
import zipfile

import pytest

from forge_transforms.hpu.features.refusals.sampling_fields import KNOWN
from tests.support.releases import PINNED, wheel


@pytest.mark.parametrize("version", PINNED)
def test_no_field_is_unknown(version):
    with zipfile.ZipFile(wheel(version)) as archive:
        tree = ast.parse(archive.read("vllm/sampling_params.py"))
    [params] = [node for node in tree.body if getattr(node, "name", "") == "SamplingParams"]
    fields = {field.target.id for field in params.body if isinstance(field, ast.AnnAssign)}
    assert "temperature" in fields
    assert fields - KNOWN == set()
