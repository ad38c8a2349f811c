from forge_transforms.hpu.porting.port_deleted_code import TRANSFORM
from tests.support.porting import EARLIER, port

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before
TABLE = "vllm/v1/worker/block_table.py"


def test_a_carried_module_keeps_its_header_and_finds_the_others():
    outcome, texts = port(TRANSFORM, {PATH: BEFORE})
    text = texts["vllm_gaudi/_carried/sample_metadata.py"]
    assert text.startswith("# Its own licence\n")
    assert "from vllm_gaudi._carried.logits_processor_state import LogitsProcessors" in text
    assert {it.release for it in outcome.carried} == {"0.1.2"}


def test_a_block_table_that_has_changed_is_carried_alone():
    changed = {TABLE: EARLIER[TABLE].replace("kernel_block_sizes", "widths")}
    outcome, _ = port(TRANSFORM, {PATH: BEFORE}, EARLIER | changed)
    assert [it.origin for it in outcome.carried] == [TABLE]
