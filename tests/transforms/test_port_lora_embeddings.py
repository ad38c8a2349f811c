from forge import Status
from forge_transforms.hpu.plugin_ports.port_lora_embeddings import PUNICA, TRANSFORM
from tests.support.porting import LATER, port


def test_two_rows_need_no_port():
    files = {TRANSFORM.example.path: TRANSFORM.example.before}
    vllm = {PUNICA: LATER[PUNICA].replace("(tokens", "(2, tokens")}
    assert port(TRANSFORM, files, vllm)[0].status is Status.NOT_NEEDED
