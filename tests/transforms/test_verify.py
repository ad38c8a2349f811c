"""The verify driver, in a real interpreter that has toys in place of torch and vLLM."""

import ast
import base64
import hashlib
import json
import sys
import venv
from pathlib import Path

import pytest

from forge import ForgeError, VerifyRequest
from forge_transforms.hpu import TARGET, simulator
from forge_transforms.hpu.verify import probes, verify
from forge_transforms.hpu.verify.environment import Environment
from forge_transforms.hpu.verify.interpreter import Interpreter
from forge_transforms.hpu.verify.probing import Probe, find_probes, run_probes
from tests.support import environments

TOY_VLLM = {
    "vllm/__init__.py": "",
    "vllm/config.py": "",
    "vllm/model_executor/layers/linear.py": "",
    "vllm/platforms.py": "class Toy:\n    device_type = 'hpu'\ncurrent_platform = Toy()\n",
    "vllm/plugins.py": """
import os
def load_general_plugins():
    if os.environ.get("BREAK_LOADING"):
        raise ValueError("cannot load")
""",
}
TOY_STEPS = """
import os, vllm
from forge_hpu.probes import CannotRun, NotNeeded, expect
def passes(): expect(not hasattr(vllm, "litter"), "steps share their state")
def litters(): vllm.litter = True
def fails(): expect(False, "the fault is in")
def not_needed(): raise NotNeeded("the function is gone")
def cannot_run(): raise CannotRun("no such tool")
def lacks_a_module(): import absent
def crashes(): os._exit(3)
def reads_variable(): expect(os.environ.get("WANTED") == "yes", "unset")
"""


class Toy(environments.Environment):
    def install(self, name, files, **manifest):
        info = f"{name}-1.0.dist-info"
        files = {**files, f"{info}/METADATA": f"Name: {name}\nVersion: 1.0\n"}
        if manifest:
            whole = {"schema": 1, "forge": "0.1", "transforms": [], **manifest}
            files[f"{info}/forge.json"] = json.dumps(whole)
        record = [f"{path},sha256={digest(text)},{len(text)}" for path, text in files.items()]
        files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,"])
        for path, text in files.items():
            (self.site_packages / path).parent.mkdir(parents=True, exist_ok=True)
            (self.site_packages / path).write_text(text)

    def survey(self):
        found = Environment.of(Interpreter(self.python, simulate=True))
        return found.facts(), {check.name: check for check in found.checks()}

    def probe(self, probes, statuses=None, simulate=True):
        facts, checks = run_probes(Interpreter(self.python, simulate), probes, statuses or {})
        return facts, {check.name: (check.result, check.detail) for check in checks}


def digest(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=").decode()


def toy_probe(id, *steps, **variables):
    return Probe(id, tuple(f"steps:{step}" for step in steps), tuple(variables.items()))


@pytest.fixture
def toy(tmp_path, monkeypatch):
    venv.create(tmp_path / "venv", symlinks=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VLLM_PLUGINS", raising=False)
    toy = Toy(tmp_path / "venv")
    toy.install("torch", {"torch/__init__.py": "", "steps.py": TOY_STEPS})
    return toy


def test_each_transform_has_a_probe_with_steps():
    assert {p.id for p in find_probes() if p.steps} == {t.id for t in TARGET.transforms}


@pytest.mark.parametrize("package", [probes, simulator])
def test_what_runs_in_the_users_interpreter_needs_no_forge(package):
    allowed = {*sys.stdlib_module_names, "habana_frameworks", "torch", "vllm", "vllm_gaudi"}
    for path in set(Path(package.__file__).parent.glob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert node.level == 1 or path.name == "__main__.py", path
            elif isinstance(node, ast.Import | ast.ImportFrom):
                assert "_forge" not in ast.unparse(node), path
                names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
                assert {name.partition(".")[0] for name in names} <= allowed, path


def test_results_of_steps(toy):
    toy.install("vllm", TOY_VLLM)
    single = ("fails", "not_needed", "cannot_run", "lacks_a_module", "crashes")
    facts, results = toy.probe(
        [
            *(toy_probe(step, step) for step in single),
            toy_probe("isolated", "litters", "passes", "not_needed"),
            toy_probe("worst", "passes", "cannot_run", "fails"),
            toy_probe("variables", "reads_variable", WANTED="yes"),
            toy_probe("breaks-loading", "never_reached", BREAK_LOADING="1"),
        ]
    )
    assert facts == {"platform": "vllm.platforms.Toy"}
    assert results == {
        "fails": ("failed", "the fault is in"),
        "not_needed": ("not-needed", "the function is gone"),
        "cannot_run": ("cannot-run", "no such tool"),
        "lacks_a_module": ("cannot-run", "ModuleNotFoundError: No module named 'absent'"),
        "crashes": ("cannot-run", "its process ended without a result"),
        "isolated": ("passed", ""),
        "worst": ("failed", "the fault is in"),
        "variables": ("passed", ""),
        "breaks-loading": ("failed", "ValueError: cannot load"),
    }


def test_the_manifest_never_excuses_a_failure(toy):
    toy.install("vllm", TOY_VLLM)
    steps = {"a": "fails", "b": "fails", "c": "passes", "d": "not_needed"}
    statuses = {"a": "skipped", "b": "not-needed", "c": "not-needed", "d": "applied"}
    _, results = toy.probe([toy_probe(*item) for item in steps.items()], statuses)
    assert results == {
        "a": ("failed", "skipped in the build: the fault is in"),
        "b": ("failed", "the fault is in"),
        "c": ("not-needed", "passes with no rewrite"),
        "d": ("warning", "rewritten, but untested: the function is gone"),
    }


def test_on_a_card_no_step_is_forked(toy):
    toy.install("vllm", {**TOY_VLLM, "vllm/__init__.py": "import os\ndel os.fork\n"})
    _, results = toy.probe([toy_probe("a", "litters", "passes")], simulate=False)
    assert results == {"a": ("passed", "")}


def test_another_platform_runs_no_probe(toy):
    platforms = TOY_VLLM["vllm/platforms.py"].replace("hpu", "cpu")
    toy.install("vllm", {**TOY_VLLM, "vllm/platforms.py": platforms})
    _, results = toy.probe([toy_probe("a", "passes")])
    assert "vllm.platforms.Toy, which is not an HPU's" in results["platform"][1]
    assert results["a"] == ("cannot-run", "vLLM did not load")


def test_without_a_card_nothing_runs_and_the_way_on_is_named(toy):
    toy.install("vllm", TOY_VLLM, build="1")
    verification = verify(VerifyRequest(toy.python))
    checks = {check.name: check for check in verification.checks}
    assert not verification.ok
    assert "--simulate" in checks["card"].detail
    assert checks["empty-cache"].result == "cannot-run"


def test_stock_and_cuda_torch_are_named(toy):
    toy.install("vllm", {**TOY_VLLM, "torch/lib/libtorch_cuda.so": ""})
    facts, checks = toy.survey()
    assert facts["vllm"] == f"1.0, imported from {toy.site_packages / 'vllm'}"
    assert facts["torch"] == "1.0, a CUDA build"
    assert checks["vllm build"].result == "failed"
    assert "torch" not in checks
    toy.install("habana_torch_plugin", {})
    assert "replaced Habana's torch" in toy.survey()[1]["torch"].detail


def test_changed_and_missing_files_are_named(toy):
    toy.install("vllm", TOY_VLLM, build="1")
    assert toy.survey()[1]["vllm files"].result == "passed"
    (toy.site_packages / "vllm/config.py").write_text("changed = True")
    (toy.site_packages / "vllm/plugins.py").unlink()
    files = toy.survey()[1]["vllm files"]
    assert files.result == "failed"
    assert files.detail == "2 changed since the build: vllm/config.py, vllm/plugins.py"


@pytest.mark.parametrize(("companion_of", "result"), [("1", "passed"), ("other", "failed")])
def test_the_manifests_must_belong_together(toy, companion_of, result):
    toy.install("vllm", TOY_VLLM, build="1")
    toy.install("vllm_gaudi", {"vllm_gaudi/__init__.py": ""}, build="2", companion_of=companion_of)
    assert toy.survey()[1]["pair"].result == result


def test_a_plugin_that_is_switched_off_is_not_checked(toy, monkeypatch):
    toy.install("vllm", TOY_VLLM, build="1")
    toy.install("vllm_gaudi", {"vllm_gaudi/__init__.py": ""})
    monkeypatch.setenv("VLLM_PLUGINS", "")
    facts, checks = toy.survey()
    assert facts["plugin"].endswith("(not in use)")
    assert all(check.ok for check in checks.values())


def test_an_old_checkout_as_the_current_folder_is_noticed(toy, tmp_path):
    toy.install("vllm", TOY_VLLM, build="1")
    (tmp_path / "vllm").mkdir()
    (tmp_path / "vllm" / "__init__.py").touch()
    facts, checks = toy.survey()
    assert facts["vllm"] == f"not the installed one, imported from {tmp_path / 'vllm'}"
    assert checks["vllm import"].result == "warning"


def test_bad_environments_are_refused(toy):
    with pytest.raises(ForgeError, match="cannot import vllm"):
        toy.survey()
    toy.install("vllm", TOY_VLLM, schema=2)
    with pytest.raises(ForgeError, match=r"forge\.json is damaged"):
        toy.survey()
    with pytest.raises(ForgeError, match="did not run as Python"):
        verify(VerifyRequest(Path("/bin/true")))
