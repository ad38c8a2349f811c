from forge_transforms.hpu.plugin_ports.port_outputs import TRANSFORM
from tests.support.porting import ported

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before


def test_the_keywords_may_come_in_any_order():
    swapped = BEFORE.replace(
        "req_ids=ids, req_id_to_index=rows", "req_id_to_index=a.b, req_ids=ids"
    )
    assert "Output(req_ids=sorted(a.b, key=a.b.get))" in ported(TRANSFORM, PATH, swapped)
