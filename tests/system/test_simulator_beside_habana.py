"""The simulator works where Habana's library is installed, and runs none of it."""

import os
import subprocess
import sys

import pytest

from forge_transforms.hpu.verify.probes import _card
from tests.support.environments import simulated

MUST_NOT_RUN = "raise SystemExit('the real library ran')\n"
LIBRARY = {
    # A namespace package, as Habana's is.
    "habana_frameworks/autoload/__init__.py": MUST_NOT_RUN,
    "habana_frameworks/torch/__init__.py": MUST_NOT_RUN,
    "habana_torch_plugin-1.0.dist-info/METADATA": "Name: habana-torch-plugin\nVersion: 1.0\n",
    "habana_torch_plugin-1.0.dist-info/entry_points.txt": (
        "[torch.backends]\ndevice_backend = habana_frameworks.autoload:__autoload\n"
    ),
}
SCRIPT = """
import {first}
import habana_frameworks.autoload, habana_frameworks.torch.core, importlib.metadata, torch.hpu
print(*(entry.name for entry in importlib.metadata.entry_points(group="torch.backends")))
print(torch.ones(2, device="hpu"), torch.hpu is habana_frameworks.torch.hpu)
"""


@pytest.mark.parametrize("first", ["torch", "habana_frameworks.torch"])
@pytest.mark.parametrize(
    "order", ["device_backend forge_simulator", "forge_simulator device_backend"]
)
def test_in_any_order_of_imports_and_entry_points(tmp_path, first, order):
    library = tmp_path / "library"
    for path, text in LIBRARY.items():
        (library / path).parent.mkdir(parents=True, exist_ok=True)
        (library / path).write_text(text)
    simulator = [sys.executable, "-m", "forge_transforms.hpu.simulator"]
    ran = subprocess.run(
        [*simulator, sys.executable, "-c", SCRIPT.format(first=first)],
        # The current folder comes before the simulator on the path, and PYTHONPATH after it.
        cwd=library if order.startswith("device_backend") else tmp_path,
        env={**os.environ, "PYTHONPATH": str(library)},
        capture_output=True,
        text=True,
    )
    assert ran.stdout.splitlines() == [order, "tensor([1., 1.], device='hpu:0') True"], ran.stderr


def test_verify_does_not_take_the_simulator_for_a_card():
    script = f"import runpy; print(runpy.run_path({_card.__file__!r})['acquire']())"
    ran = subprocess.run(simulated(sys.executable, "-c", script), capture_output=True, text=True)
    assert ran.stdout.startswith(_card.ABSENT), ran.stderr
