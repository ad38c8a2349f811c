"""The forged code imports wherever the stock code does, in any order."""

import re
import zipfile

import pytest

from tests.support.environments import environment
from tests.support.releases import forged, wheel
from tests.support.verifying import simulate_script

DEFINES_A_LAYER = re.compile(
    rb"^class \w+\([^)]*(ParallelLinear|ReplicatedLinear|Embedding)\b", re.M
)


def modules_worth_importing(version):
    """Those that forge rewrote or added, and those that subclass a layer that LoRA can wrap."""
    with zipfile.ZipFile(wheel(version)) as stock, zipfile.ZipFile(forged(version)) as built:
        checksums = {member.filename: member.CRC for member in stock.infolist()}
        sources = [member for member in built.infolist() if member.filename.endswith(".py")]
        changed = [m.filename for m in sources if checksums.get(m.filename) != m.CRC]
        layers = [m.filename for m in sources if DEFINES_A_LAYER.search(built.read(m))]
    return list(map(module_name, changed)), list(map(module_name, layers))


def module_name(path):
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


@pytest.mark.parametrize("version", ["0.26.0", "0.36.0"])
def test_without_triton_rewritten_modules_import_and_layers_keep_their_wrappers(version):
    changed, layers = modules_worth_importing(version)
    rewritten = [name for name in changed if not name.startswith("vllm._forge")]
    stock = simulate_script(environment(wheel(version)), "import_modules.py", *rewritten, *layers)
    built = simulate_script(environment(forged(version)), "import_modules.py", *changed, *layers)

    assert not built["triton"]
    assert len(set(rewritten) - set(stock["errors"])) > len(rewritten) / 2
    assert {name: e for name, e in built["errors"].items() if name not in stock["errors"]} == {}
    assert len(stock["wrappers"]) > 10
    assert {name: built["wrappers"][name] for name in stock["wrappers"]} == stock["wrappers"]


def test_any_import_order_gives_the_fixes_and_the_hpu_platform():
    firsts = ["vllm.platforms", "vllm.v1.sample.sampler", "vllm._forge.device"]
    results = simulate_script(environment(forged("0.26.0")), "import_order.py", *firsts)
    assert results == {first: ["SimulatedHpuPlatform", [4] * 5] for first in firsts}
