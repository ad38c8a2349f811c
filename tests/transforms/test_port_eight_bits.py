import pytest

from forge import Status
from forge_transforms.hpu.features.quantization import port_eight_bits as port
from forge_transforms.hpu.recipes import EXPERTS
from tests.support.trees import apply, tidy

LAYERS = "vllm/model_executor/layers"
MARLIN_FILE = port.MARLIN.replace(".", "/") + ".py"
PACKAGE, _, MARLIN = port.MARLIN.rpartition(".")
TENSORS = f"""
    from {PACKAGE} import {MARLIN}
    from {port.MARLIN} import CompressedTensorsWNA16MarlinMoEMethod


    def choose(name):
        if name == "CompressedTensorsWNA16":
            bits = 4
            scheme = HPUCompressedTensorsWNA16(bits)
        return scheme


    class HPUCompressedTensorsWNA16: ...


    class Experts(CompressedTensorsWNA16MarlinMoEMethod): ...


    {MARLIN}.CompressedTensorsWNA16MarlinMoEMethod = Experts
"""
FP8 = """
    class HPUFp8MoEMethod(Fp8MoEMethod):
        def __init__(self, config, layer):
            super().__init__(config, layer)
"""
PLUGIN = {
    EXPERTS.path: "from vllm.model_executor.layers.fused_moe import FusedMoE\n",
    port.TENSORS_FILE: TENSORS,
    port.FP8_FILE: FP8,
}
LATER = {f"{LAYERS}/fused_moe/__init__.py": "def FusedMoEFactory(): ...\n"}
REFINING = {f"{LAYERS}/quantization/fp8.py": "class Fp8MoEMethod:\n    weight_scale_refine = 1\n"}


def ported(vllm, changed=None):
    return apply(port.TRANSFORM, PLUGIN | (changed or {}), main_files=vllm)


def test_the_plugins_own_vllm_needs_nothing():
    own = {f"{LAYERS}/fused_moe/__init__.py": "def FusedMoE(): ...\n"}
    assert ported(own)[0].status is Status.NOT_NEEDED


def test_nothing_is_left_of_marlin_or_the_packed_scheme():
    outcome, texts = ported(LATER)
    assert outcome.status is Status.APPLIED, outcome.drift
    text = texts.pop(port.TENSORS_FILE)
    assert "marlin" not in text.lower()
    assert "HPUCompressedTensorsWNA16" not in text
    assert "class Experts(CompressedTensorsWNA16MoEMethod)" in text
    assert 'WNA16":\n        raise ValueError(' in text
    assert not texts


def test_marlin_stays_while_vllm_has_it():
    _, texts = ported(LATER | {MARLIN_FILE: ""})
    assert "class Experts(CompressedTensorsWNA16MarlinMoEMethod)" in texts[port.TENSORS_FILE]


def test_blocks_stay_whole_where_vllm_would_cut_them():
    _, texts = ported(LATER | REFINING)
    assert texts[port.FP8_FILE].index("super()") < texts[port.FP8_FILE].index("refine = None")


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("default = HPUCompressedTensorsWNA16(4)", "a branch that chooses"),
        ("SCHEMES = [HPUCompressedTensorsWNA16]", "a known use"),
    ],
)
def test_another_use_of_the_packed_scheme_is_drift(use, expected):
    outcome, _ = ported(LATER, {port.TENSORS_FILE: f"{TENSORS}    {use}\n"})
    assert any(expected in drift.expected for drift in outcome.drift), outcome.drift


def test_the_example():
    example = port.TRANSFORM.example
    _, texts = ported(LATER, {example.path: example.before})
    assert texts[example.path] == tidy(example.after)
