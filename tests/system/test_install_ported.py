"""`forge install` of a newer vLLM, on an image that has the one that the plugin was made for."""

from tests.support.carrying import CARRIED, OLDER, older_plugin, port_options
from tests.support.forging import attempt, changes, install, restore
from tests.support.images import package, state_of
from tests.support.wheels import ONLY, assert_refused, forge, make_wheel


def test_the_installed_and_then_the_kept_release_is_carried_from(bare, tmp_path):
    env = bare.add(make_wheel(tmp_path, OLDER, requires=[])).add(older_plugin(tmp_path))
    before = state_of(env.root)
    newer = make_wheel(tmp_path, version="0.35.0", requires=[])
    options = ("--source", newer, *ONLY, *port_options(tmp_path))

    for more in [(), (), ("--carry-from", env.root)]:
        install(env, *options, *more)
        assert b"SIZE = 2" in (env.purelib / CARRIED).read_bytes()
        assert not (env.purelib / "vllm/old").exists()
    assert_refused(attempt("install", env, *options, "--carry-from", newer), "holds vllm 0.35.0")
    restore(env)
    assert state_of(env.root) == before


def test_requirements_follow_the_release_up_and_down_again(bare, wheels):
    def harmony(folder, name):
        return package(folder, name, "1", files={"harmony/__init__.py": name.encode()})

    stock = ["pinned==1", "changed==1", "declined", "harmony"]
    env = bare.add(make_wheel(wheels, requires=stock))
    env.add(package(wheels / "index", "pinned", "1")).add(harmony(wheels, "harmony"))
    for name in ("pinned", "changed", "declined"):
        package(wheels / "index", name, "2")
    harmony(wheels / "index", "renamed")  # another project with the same files
    before = state_of(env.root)

    needs = ["pinned==2", "changed==2", "declined", "renamed"]
    newer = make_wheel(wheels, version="0.35.0", requires=needs)
    up = install(env, "--source", newer, "--json", *ONLY)
    assert set(changes(up)) == {"vllm", "pinned", "changed", "renamed"}
    assert "stay so: declined." in up.stderr

    package(wheels / "index", "changed", "1")
    assert changes(install(env, "--json", *ONLY))["pinned"] == ("2", "1")
    restore(env)
    assert state_of(env.root) == before


def test_a_python_that_is_too_old_is_named_first(env, wheels, out, monkeypatch):
    newer = make_wheel(wheels, version="0.35.0", python=">=3.99")
    before = state_of(env.root)
    # With every transform, this tree would drift.
    result = forge("install", "--python", env.python, "--source", newer)
    assert_refused(result, "vllm 0.35.0 needs Python >=3.99", str(env.python))
    assert state_of(env.root) == before

    monkeypatch.setenv("VIRTUAL_ENV", str(env.root))
    built = forge("build", "--source", newer, "--out", out, *ONLY)
    assert built.exit_code == 0
    assert "warning: vllm 0.35.0 needs Python >=3.99" in built.stderr
