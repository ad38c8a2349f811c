from forge import Status
from forge_transforms.hpu.features.models.port_llama import REGISTRY, TRANSFORM
from tests.support.porting import LATER, port


def test_once_its_own_model_is_gone_the_backend_serves_llama():
    files = {TRANSFORM.example.path: TRANSFORM.example.before}
    assert port(TRANSFORM, files, {REGISTRY: LATER[REGISTRY]})[0].status is Status.NOT_NEEDED
