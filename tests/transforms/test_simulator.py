"""How the simulator is started. What runs under it is in tests/simulated."""

from types import SimpleNamespace

import pytest

from forge_transforms.hpu import simulator
from forge_transforms.hpu.simulator.__main__ import main


@pytest.mark.parametrize(
    ("installed", "allowed", "ours"),
    [(False, None, True), (True, None, False), (True, "a,hpu", False), (True, "a", True)],
)
def test_our_platform_gives_way_to_intels(monkeypatch, installed, allowed, ours):
    plugins = [SimpleNamespace(name="hpu", module="vllm_gaudi")] if installed else []
    monkeypatch.setattr(simulator, "entry_points", lambda group: plugins)
    monkeypatch.setattr(simulator, "os", SimpleNamespace(environ={"VLLM_PLUGINS": allowed}))
    assert (simulator.register_platform() is not None) == ours


@pytest.mark.parametrize(("command", "said"), [([], "usage:"), (["no-such-tool"], "cannot run")])
def test_the_launcher_refuses_bad_commands(capsys, command, said):
    assert main(command) == 2
    assert said in capsys.readouterr().err
