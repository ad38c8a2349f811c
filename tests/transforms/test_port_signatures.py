from forge import Status
from forge_transforms.hpu.plugin_ports.port_signatures import COMMUNICATOR, TRANSFORM
from tests.support.porting import port, ported

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before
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
    text = ported(TRANSFORM, COMMUNICATOR, OWN, BASE)
    assert "(self, group, use_all2all=False)" in text
    assert "__init__(group, use_all2all=use_all2all)" in text


def test_a_plugin_that_takes_it_needs_nothing():
    taking = OWN.replace("self, group", "self, group, use_all2all")
    assert port(TRANSFORM, {COMMUNICATOR: taking}, BASE)[0].status is Status.NOT_NEEDED
