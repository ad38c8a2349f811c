import pytest

from forge import Status
from forge_transforms.hpu.vllm_fixes.cuda_streams import CONNECTORS, TRANSFORM
from tests.support.trees import apply, assert_drifts, assert_rewrites, assert_unchanged

PATH = f"{CONNECTORS}store/worker.py"
KNOWN = f"{CONNECTORS}p2p/engine.py"
REAL_SITE = {TRANSFORM.example.path: TRANSFORM.example.before}
GROUP = "import torch\nstream = torch.cuda.Stream()\n"


def test_generic_streams_move_together_and_a_cuda_branch_stays():
    before = """
        import torch

        def start(self, done: torch.Event) -> torch.Stream:
            if platform.is_cuda():
                return torch.cuda.Stream().cuda_stream
            self.side = torch.Stream(device=self.device)
            with self.side, self.lock:
                torch.accelerator.current_stream().wait_event(done)
                torch.Event(device=self.device).record(torch.cuda.current_stream())
    """
    after = """
        import torch
        from vllm._forge import streams as forge_streams

        def start(self, done: torch.Event) -> torch.Stream:
            if platform.is_cuda():
                return torch.cuda.Stream().cuda_stream
            self.side = forge_streams.generic.Stream(device=self.device)
            with forge_streams.entered(self.side), self.lock:
                forge_streams.accelerator.wait_for(done)
                forge_streams.generic.Event(device=self.device).record(forge_streams.cuda.current_stream())
    """
    assert_rewrites(TRANSFORM, PATH, before, after)


@pytest.mark.parametrize(
    ("line", "need"),
    [
        ("launch(stream.cuda_stream)", "cuda_stream"),
        ("torch.cuda.Stream.priority_range()", "priority_range"),
        ("torch.cuda.Event(interprocess=True)", "interprocess"),
    ],
)
def test_a_group_without_an_equivalent_is_left_whole(line, need):
    assert_drifts(TRANSFORM, {PATH: GROUP + line}, "streams that Gaudi has")
    outcome = assert_unchanged(TRANSFORM, KNOWN, GROUP + line)
    assert outcome.status is Status.NOT_NEEDED
    assert (outcome.left[0].line, need in outcome.left[0].reason) == (2, True)


def test_a_neighbour_that_is_handed_the_streams_is_left_too():
    neighbour = "import torch\ndef copy(on: torch.cuda.Stream): torch.Event().record(on)\n"
    others = {KNOWN: GROUP + "stream.cuda_stream", **REAL_SITE}
    outcome = assert_unchanged(TRANSFORM, f"{CONNECTORS}p2p/copy.py", neighbour, others)
    assert len({site.file for site in outcome.left}) == 2


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("vllm/v1/worker/runner.py", GROUP),
        (f"{CONNECTORS}moriio/a.py", GROUP),
        (PATH, "import threading, torch\nevent: torch.cuda.Event = threading.Event()"),
    ],
)
def test_near_misses(path, code):
    assert_unchanged(TRANSFORM, path, code, REAL_SITE)


def test_the_hf3fs_client_is_followed_out_of_scope():
    files = {"vllm/storage.py": GROUP + "class Hf3fsClient: ...", **REAL_SITE}
    assert "vllm/storage.py" in apply(TRANSFORM, files)[1]


def test_drift():
    assert_drifts(TRANSFORM, {"vllm/connectors/a.py": GROUP}, "the KV connectors")
    assert_drifts(TRANSFORM, {PATH: "import torch\nmake = torch.cuda.Event"}, "a direct call")
