import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from forge import Check, Verification
from forge.cli import main


@pytest.fixture
def verify(monkeypatch):
    """Run `forge verify` for a target that answers with the given checks."""

    def run(*arguments, checks=(), facts=None, not_checked=None):
        def answer(request):
            run.request = request
            request.progress("Probing ...")
            return Verification(facts or {}, tuple(checks), not_checked or {})

        target = SimpleNamespace(name="toy", verify=answer)
        monkeypatch.setattr("forge.target.load_target", lambda name: target)
        return CliRunner().invoke(main, ["verify", *arguments])

    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    return run


@pytest.fixture
def venv(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python").symlink_to(sys.executable)
    return tmp_path


@pytest.mark.parametrize(
    ("result", "status"),
    [
        *[("passed", 0), ("not-needed", 0), ("warning", 0), ("failed", 1), ("cannot-run", 1)],
        *[("right", 0), ("refused", 0), ("wrong", 1), ("cannot-judge", 1)],
    ],
)
def test_exit_status(verify, result, status):
    checks = [Check("first", "passed"), Check("second", result, "why")]
    ran = verify("--python", sys.executable, checks=checks)
    assert ran.exit_code == status
    assert ["second", result, "why"] in [line.split() for line in ran.stdout.splitlines()]


def test_a_simulated_pass_says_so(verify):
    assert "Verified (simulated)" in verify("--simulate", checks=[Check("a", "passed")]).stdout


def test_traffic_is_served_only_when_asked_for(verify):
    verify("--python", sys.executable)
    assert not verify.request.serving
    verify("--python", sys.executable, "--serving")
    assert verify.request.serving


def test_engine_options_pass_through_to_the_twin(verify):
    verify("--python", sys.executable, "--like", "a/b", "--", "--max-num-seqs", "2")
    assert (verify.request.like, verify.request.engine_options) == ("a/b", ("--max-num-seqs", "2"))


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--like", " "], "--like is empty"), (["a/b"], "only --like takes")]
)
def test_a_twin_needs_its_model(verify, arguments, cause):
    ran = verify("--python", sys.executable, *arguments)
    assert (ran.exit_code, cause in ran.stderr) == (2, True)


def test_json(verify):
    ran = verify("--json", facts={"device": "none"}, checks=[Check("a", "failed", "why", "trace")])
    assert json.loads(ran.stdout) == {
        "ok": False,
        "simulated": False,
        "facts": {"device": "none"},
        "checks": [{"name": "a", "result": "failed", "detail": "why", "trace": "trace"}],
        "not_checked": {},
    }
    assert "Probing ..." in ran.stderr


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        ("passed", "Verified: 2 checks passed."),
        ("warning", "Verified: 1 check passed, with 1 warning."),
        ("refused", "Verified: 1 check passed; 1 feature refused."),
        ("failed", "Not verified: 1 of 2 checks did not pass."),
    ],
)
def test_the_report_counts_what_was_checked_and_ends_with_what_was_not(verify, result, verdict):
    checks = [Check("a", "passed"), Check("b", "not-needed"), Check("c", result)]
    ran = verify(checks=checks, not_checked={"a model": "none was loaded"})
    assert ran.stdout.splitlines()[-5:] == [
        verdict,
        "",
        "Not checked:",
        "  not needed here  b",
        "  a model          none was loaded",
    ]


def test_json_has_what_was_not_checked(verify):
    ran = verify("--json", checks=[Check("a", "cannot-run")], not_checked={"a model": "none"})
    assert json.loads(ran.stdout)["not_checked"] == {"could not run": "a", "a model": "none"}


def test_text_from_the_environment_stays_text(verify):
    hostile = "\x1b]0;title\x07[red]"
    ran = verify(
        facts={"path": hostile}, checks=[Check("a", "failed", hostile)], not_checked={"b": hostile}
    )
    assert ran.stdout.count(r"\x1b]0;title\x07[red]") == 3


def test_the_interpreter_defaults_to_the_active_environment(verify, venv, monkeypatch):
    verify()
    assert verify.request.python == Path(sys.executable)
    monkeypatch.setenv("VIRTUAL_ENV", str(venv))
    verify()
    assert verify.request.python == venv / "bin" / "python"


@pytest.mark.parametrize("given", [".", "bin/python"])
def test_a_venvs_interpreter_is_not_followed_out_of_it(verify, venv, monkeypatch, given):
    monkeypatch.chdir(venv)
    verify("--python", given)
    assert verify.request.python == venv / "bin" / "python"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--python", "/no/such/python"], "no Python at"), (["--model", ""], "--model is empty")],
)
def test_bad_usage(verify, arguments, cause):
    ran = verify(*arguments)
    assert ran.exit_code == 2
    assert cause in ran.stderr
