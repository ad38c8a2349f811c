"""The verify driver, in a real interpreter that has toys in place of torch and vLLM."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from forge import ForgeError, VerifyRequest
from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules.folders import ROOT
from forge_transforms.hpu.verify import verify
from forge_transforms.hpu.verify.interpreter import SERVING
from forge_transforms.hpu.verify.probing import find_probes
from forge_transforms.hpu.verify.serving.engines import ENGINES
from forge_transforms.hpu.verify.serving.features import FEATURES
from forge_transforms.hpu.verify.staging import staged, staged_name, with_checks
from tests.support.toys import TOY_HABANA, TOY_VLLM, Toy, first_outcome, toy_probe


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VLLM_PLUGINS", raising=False)
    return Toy.create(tmp_path / "venv")


def test_each_transform_has_a_probe_with_steps():
    assert {p.id for p in find_probes() if p.steps} == {t.id for t in TARGET.transforms}


def test_the_probes_that_need_the_plugin_are_those_of_the_companion():
    needing = {probe.id for probe in find_probes() if probe.needs_plugin}
    assert needing == {transform.id for transform in TARGET.companion.transforms}


def test_a_probe_of_the_plugin_lies_beside_its_transform():
    for path in ROOT.glob("**/probes/p*.py"):
        assert (path.parents[1] / path.name).exists(), path


@pytest.mark.parametrize(
    "paths",
    [
        set(staged()),
        {it for it in ROOT.glob("simulator/*.py") if it.stem not in ("__main__", "staging")},
    ],
    ids=["checks", "simulator"],
)
def test_what_runs_in_the_users_interpreter_needs_no_forge(paths):
    installed = {"habana_frameworks", "torch", "transformers", "vllm", "vllm_gaudi"}
    modules = {staged_name(it).removesuffix(".__init__") for it in paths}
    for path in paths:
        more = (
            {"numpy", "PIL", "safetensors", "tokenizers"}
            if path.parent.name in ("serving", "twins")
            else ()
        )
        allowed = {*sys.stdlib_module_names, *installed, *more}
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                name = "." * node.level + (node.module or "")
                assert resolve_name(name, staged_name(path.parent)) in modules, path
            elif isinstance(node, ast.Import | ast.ImportFrom):
                assert "_forge" not in ast.unparse(node), path
                names = [node.module] if hasattr(node, "module") else [n.name for n in node.names]
                assert {name.partition(".")[0] for name in names} <= allowed, path


def test_the_users_interpreter_finds_the_same_traffic(toy):
    code = f"from {SERVING} import features as f; print([*f.ENGINES], [i.name for i in f.FEATURES])"
    said = subprocess.check_output([toy.python, "-c", code], env=with_checks({}), text=True)
    assert said == f"{[*ENGINES]} {[it.name for it in FEATURES]}\n"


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


def test_an_import_that_breaks_in_vllm_has_failed(toy):
    toy.install("vllm", {**TOY_VLLM, "vllm/broken.py": "import absent"})
    steps = "lacks_a_module_of_vllm", "lacks_a_name", "imports_broken_code"
    _, results = toy.probe([toy_probe(step, step) for step in steps])
    assert [result for result, _ in results.values()] == ["failed"] * 3


def test_an_import_that_breaks_loading_fails_every_probe(toy):
    toy.install("vllm", {**TOY_VLLM, "vllm/plugins.py": "from vllm._forge import memory"})
    _, results = toy.probe([toy_probe("a", "passes")])
    cause = "ModuleNotFoundError: No module named 'vllm._forge'"
    assert results == {
        "platform": ("failed", cause),
        "a": ("failed", f"vLLM did not load: {cause}"),
    }


def test_an_import_error_that_vllm_swallows_in_the_plugin_is_found(toy):
    platforms = TOY_VLLM["vllm/platforms.py"].replace("hpu", "")
    toy.install("vllm", {**TOY_VLLM, "vllm/platforms.py": platforms})
    entry = "[vllm.platform_plugins]\nhpu = vllm_gaudi:register\n"
    files = {"vllm_gaudi/__init__.py": "def register(): from vllm import absent"}
    toy.install("vllm_gaudi", {**files, "vllm_gaudi-1.0.dist-info/entry_points.txt": entry})
    _, results = toy.probe([toy_probe("a", "passes")])
    assert results["a"][0] == "failed"
    assert "cannot import name 'absent'" in results["platform"][1]


def test_progress_names_each_probe_once(toy):
    toy.install("vllm", TOY_VLLM)
    said = []
    toy.probe([toy_probe("a", "passes", "litters"), toy_probe("b", "fails")], progress=said.append)
    assert said == ["Loading vLLM ...", "Probing a (1 of 2) ...", "Probing b (2 of 2) ..."]


def test_serving_without_intels_plugin_says_why_it_cannot_run(toy):
    toy.install("vllm", TOY_VLLM)
    verification = verify(VerifyRequest(toy.python, simulate=True, serving=True))
    last = verification.checks[-1]
    assert (last.name, last.result) == ("serving", "cannot-run")
    assert "vllm-gaudi" in last.detail
    assert "no request was served" in verification.not_checked["request features"]


def test_what_was_not_checked(toy):
    ours = [first_outcome("our-fix"), first_outcome("our-other-fix", "skipped") | {"left": []}]
    toy.install("vllm", TOY_VLLM, transforms=[first_outcome("empty-cache"), *ours])
    not_checked = verify(VerifyRequest(toy.python)).not_checked
    assert not_checked["without a probe"] == "our-fix"
    assert not_checked["sites left as stock"].startswith("1 of empty-cache, 1 of our-fix;")
    assert not_checked.keys() >= {"Intel's plugin", "a model", "compiled mode", "request features"}
    assert "a real card" not in not_checked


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
    toy.install("habana_torch_plugin", TOY_HABANA)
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
    assert "`forge install`" in checks["vllm build"].detail
    assert "torch" not in checks
    toy.install("habana_torch_plugin", {})
    assert "replaced Habana's torch" in toy.survey()[1]["torch"].detail


def test_a_pair_from_the_first_release_of_forge_passes(toy):
    toy.install("vllm", TOY_VLLM, build="1")
    toy.install("vllm_gaudi", {"vllm_gaudi/__init__.py": ""}, build="2", companion_of="1")
    _, checks = toy.survey()
    assert [check.result for check in checks.values()] == ["passed"] * 5
    assert checks["vllm build"].detail == "forged by forge 0.1.0"


def test_changed_and_missing_files_are_named(toy):
    toy.install("vllm", TOY_VLLM, build="1")
    assert toy.survey()[1]["vllm files"].result == "passed"
    (toy.site_packages / "vllm/config.py").write_text("changed = True")
    (toy.site_packages / "vllm/plugins.py").unlink()
    files = toy.survey()[1]["vllm files"]
    assert files.result == "failed"
    assert files.detail == "2 changed since the build: vllm/config.py, vllm/plugins.py"


def test_the_manifests_must_belong_together(toy):
    toy.install("vllm", TOY_VLLM, build="1")
    toy.install("vllm_gaudi", {"vllm_gaudi/__init__.py": ""}, build="2", companion_of="other")
    assert toy.survey()[1]["pair"].result == "failed"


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
    with pytest.raises(ForgeError, match=r"has schema 2\. Upgrade forge"):
        toy.survey()
    toy.install("vllm", TOY_VLLM, transforms=None)
    with pytest.raises(ForgeError, match=r"forge\.json of .* is damaged\. Rebuild"):
        toy.survey()
    with pytest.raises(ForgeError, match="did not run as Python"):
        verify(VerifyRequest(Path("/bin/true")))
