from forge import Status
from forge_transforms.hpu.porting.port_signatures import COMMUNICATOR, TRANSFORM
from forge_transforms.hpu.recipes import Place
from tests.support.toy_plugin import forged, run

BASE = {
    "vllm/distributed/device_communicators/base_device_communicator.py": (
        "class DeviceCommunicatorBase:\n    def __init__(self, group, use_all2all=False): ...\n"
    )
}
OWN = """
class HpuCommunicator(Base):
    def __init__(self, group):
        super().__init__(group)
"""


def test_the_communicator_passes_the_new_argument_on():
    text = forged(TRANSFORM, COMMUNICATOR, vllm=BASE, files={COMMUNICATOR.path: OWN})
    assert "(self, group, use_all2all=False)" in text
    assert "__init__(group, use_all2all=use_all2all)" in text


def test_a_plugin_that_takes_it_needs_nothing():
    taking = {COMMUNICATOR.path: OWN.replace("self, group", "self, group, use_all2all")}
    assert run(TRANSFORM, vllm=BASE, files=taking)[0].status is Status.NOT_NEEDED


def test_a_backend_takes_the_spec():
    backend = Place("vllm_gaudi/v1/attention/backends/hpu_attn.py")
    assert "block_sizes(kv_cache_spec=None):" in forged(TRANSFORM, backend)
