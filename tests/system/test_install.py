"""`forge install` and `forge restore` on each kind of environment."""

import json
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support.forging import (
    PLUGIN,
    STORE,
    VLLM,
    attempt,
    changes,
    install,
    is_forged,
    plugin_is_forged,
    plugin_wheel,
    restore,
    vllm_wheel,
)
from tests.support.images import NEVER, PYTHON, TORCH, make_image, make_venv, package, state_of
from tests.support.installing import run
from tests.support.wheels import (
    NATIVE,
    ONLY,
    PYPROJECT,
    SITE,
    assert_refused,
    checkout_files,
    forge,
    make_site,
    members,
    write_files,
)

WHERE = "import vllm, importlib.metadata as m; print(vllm.__path__[0], m.version('vllm'))"


def round_trip(env, *options, site=None):
    before = state_of(env.root)
    install(env, *options)
    site = site or env.purelib
    assert is_forged(site)
    assert env.eval(WHERE) == f"{site / 'vllm'} 0.26.0+gaudi"
    assert env.run(env.scripts / "vllm").stdout.strip() == str(env.python)
    restore(env)
    assert state_of(env.root) == before


def test_there_and_back_without_pip_or_cache(env, tmp_path):
    site = env.purelib
    env.eval("import vllm.cli")
    write_files(site, {"vllm/tuned.json": "{}", "vllm/_forge/stale.pyc": "", "vllm/old.py": ""})
    (site / "vllm/empty").mkdir(mode=0o750)
    (site / "vllm/run.sh").chmod(0o4711)
    before = state_of(env.root)

    result = install(env, "--json")
    assert changes(result) == dict.fromkeys(["vllm", "vllm-gaudi"], ("0.26.0", "0.26.0+gaudi"))
    assert "vllm/tuned.json" in result.stderr
    assert is_forged(site)
    assert plugin_is_forged(site)
    for gone in (*NATIVE, "vllm/old.py", "vllm/empty", "vllm/_forge/stale.pyc"):
        assert not (site / gone).exists()
    assert [path.name for path in site.glob("vllm-*")] == ["vllm-0.26.0+gaudi.dist-info"]
    loaded = env.run(env.python, "-Bvc", "import vllm.cli").stderr
    assert f"matches {site / 'vllm/cli.py'}" in loaded  # its bytecode is fresh

    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    assert changes(restore(env, "--json"))["vllm"] == ("0.26.0+gaudi", "0.26.0")
    assert state_of(env.root) == before


@pytest.mark.parametrize("kind", ["ubuntu", "rhel"])
def test_a_system_python(tmp_path, wheels, kind):
    image = make_image(tmp_path / kind, kind).add_habana(wheels).add(plugin_wheel(wheels))
    image.add(vllm_wheel(wheels), image.platlib).eval("")
    round_trip(image, site=image.platlib)
    install(image)
    assert plugin_is_forged(image.purelib)


def test_a_users_own_site_packages(tmp_path, wheels, monkeypatch):
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "image/home"))
    image = make_image(tmp_path / "image", "ubuntu").add_habana(wheels)
    site = image.root / "home/lib" / PYTHON / "site-packages"
    user = type(image)(image.root, image.python, site, site, image.root / "home/bin")
    user.add(vllm_wheel(wheels)).eval("")
    round_trip(user, *ONLY)


@pytest.mark.parametrize("mode", ["hardlink", "symlink"])
def test_uvs_cache_stays_as_it_is(bare, wheels, tmp_path, mode):
    options = ["--cache-dir", tmp_path / "uv", "--link-mode", mode, "--no-deps", "--offline"]
    run(find_uv_bin(), "pip", "install", "--python", bare.python, *options, vllm_wheel(wheels))
    cache, inode = state_of(tmp_path / "uv"), (bare.purelib / SITE).stat().st_ino
    round_trip(bare, *ONLY)
    assert state_of(tmp_path / "uv") == cache
    assert (bare.purelib / SITE).stat().st_ino == inode


@pytest.mark.parametrize("kind", ["finder", "pth", "egg-link", "link"])
def test_an_editable_install(bare, tmp_path, wheels, kind):
    checkout = write_files(tmp_path / "checkout", checkout_files(VLLM))
    write_files(checkout, {"pyproject.toml": PYPROJECT.replace("memory:release", "cli:main")})
    finder = (
        "import sys, importlib.machinery as m\n"
        "class Finder:\n"
        "    def find_spec(name, path, target=None):\n"
        f"        return m.PathFinder.find_spec(name, [{str(checkout)!r}])\n"
        "sys.meta_path.insert(0, Finder)\n"
    )
    hooks = {
        "finder": {"__editable__.vllm.pth": b"import _finder\n", "_finder.py": finder.encode()},
        "pth": {"__editable__.vllm.pth": bytes(checkout)},
    }
    if kind == "egg-link":
        write_files(
            bare.purelib, {"vllm.egg-link": f"{checkout}\n.", "easy-install.pth": str(checkout)}
        )
        write_files(checkout, {"vllm.egg-info/PKG-INFO": "Name: vllm\nVersion: 0.26.0\n"})
        write_files(bare.scripts, {"vllm": "the old script"})
    elif kind == "link":
        bare.add(vllm_wheel(wheels))
        shutil.rmtree(bare.purelib / "vllm")
        (bare.purelib / "vllm").symlink_to(checkout / "vllm")
    else:
        bare.add(vllm_wheel(wheels, hooks[kind]))
        origin = json.dumps({"url": checkout.as_uri(), "dir_info": {"editable": True}})
        write_files(bare.purelib, {"vllm-0.26.0.dist-info/direct_url.json": origin})
        write_files(bare.purelib, {"vllm/__pycache__/left.cpython-39.pyc": ""})
    bare.eval("import vllm")
    before, untouched = state_of(bare.root), state_of(checkout)

    round_trip(bare, *ONLY)
    install(bare, *ONLY)
    install(bare, *ONLY, "--local-version", "again")
    restore(bare)
    assert (state_of(bare.root), state_of(checkout)) == (before, untouched)


@pytest.mark.parametrize("through", ["pth", "system-site-packages"])
def test_an_inherited_vllm_is_hidden_and_not_touched(tmp_path, wheels, through):
    base = make_image(tmp_path / "base", "rhel")
    shared = base.root / "usr" / sys.platlibdir / PYTHON / "site-packages"
    base.add(vllm_wheel(wheels), shared).add(plugin_wheel(wheels), shared)
    env = make_venv(tmp_path / "venv")
    if through == "pth":
        write_files(env.purelib, {"base.pth": f"{shared}\n"})
    else:
        run(base.python, "-m", "venv", "--clear", "--without-pip", f"--{through}", env.root)
    env.eval("")
    untouched = state_of(base.root)
    round_trip(env)
    install(env)
    assert changes(install(env, *ONLY, "--no-plugin", "--json"))["vllm-gaudi"][1] == "0.26.0"
    assert state_of(base.root) == untouched


def test_a_folder_that_another_package_shares(bare, wheels):
    bare.add(vllm_wheel(wheels)).add(plugin_wheel(wheels, PLUGIN | {"tests/test_ours.py": b""}))
    bare.add(package(wheels, "other", "1", files={"tests/theirs.py": b"", "vllm/extra/a.py": b""}))
    theirs = [bare.purelib / "tests/theirs.py", bare.purelib / "vllm/extra/a.py"]
    round_trip(bare)
    install(bare)
    assert all(path.exists() for path in theirs)


def test_the_current_folder_does_not_count(env, tmp_path, monkeypatch):
    decoy = make_site(tmp_path / "decoy", members(version="0.24.0"))
    monkeypatch.chdir(write_files(decoy, {"json.py": NEVER, "sysconfig.py": NEVER}))
    monkeypatch.setenv("PYTHONPATH", ":.")
    untouched = state_of(decoy)
    assert changes(install(env, "--json"))["vllm"][0] == "0.26.0"
    assert state_of(decoy) == untouched


def test_a_checkout_on_pythonpath_is_a_warning(env, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(write_files(tmp_path / "checkout", VLLM)))
    assert f"{tmp_path / 'checkout/vllm'}, which hides the forged vllm" in install(env).stderr


def test_a_copy_of_the_environment_restores_only_itself(env, tmp_path):
    install(env)
    original = state_of(env.root)
    copy = shutil.copytree(env.root, tmp_path / "copy", symlinks=True)
    assert forge("restore", "--python", copy).exit_code == 0
    assert not is_forged(copy / env.purelib.relative_to(env.root))
    assert state_of(env.root) == original


def test_dry_runs_change_nothing(env, out):
    before = state_of(env.root)
    assert "Would install" in install(env, "--dry-run", "--out", out).stdout
    assert (state_of(env.root), out.exists()) == (before, False)
    install(env)
    installed = state_of(env.root)
    assert changes(restore(env, "--dry-run", "--json"))["vllm"] == ("0.26.0+gaudi", "0.26.0")
    assert state_of(env.root) == installed


def test_the_options_of_build(env, out):
    assert "vllm/vllm-rs" not in install(env).stdout
    result = install(env, "--out", out, "--local-version", "mine", "--verbose", "--target", "hpu")
    assert "vllm/vllm-rs" in result.stdout
    assert [path.name.split("-")[:2] for path in sorted(out.glob("*.whl"))] == [
        ["vllm", "0.26.0+mine"],
        ["vllm_gaudi", "0.26.0+mine"],
    ]
    assert f"torch=={TORCH}\n" in (out / "constraints.txt").read_text()


def test_drift_is_exit_1_and_changes_nothing(env):
    before = state_of(env.root)
    result = attempt("install", env, "--only", "free-blocks", "--json")
    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (1, False)
    assert state_of(env.root) == before


def test_nothing_to_restore(env):
    before = state_of(env.root)
    assert "Nothing to restore" in restore(env).stdout
    assert changes(restore(env, "--json")) == {}
    assert state_of(env.root) == before


@pytest.mark.parametrize("path", ["torch/__init__.py", "torchaudio/added.py"])
def test_a_change_to_torch_is_undone(env, wheels, path):
    before = state_of(env.root)
    source = vllm_wheel(wheels / "odd", VLLM | {path: b"# Not Habana's.\n"})
    assert_refused(attempt("install", env, "--source", source), f"change {path.split('/')[0]},")
    assert state_of(env.root) == before


def test_bad_usage(env, bare, tmp_path):
    assert_refused(forge("install", "--python", shutil.which("true")), "did not run as Python")
    assert_refused(forge("restore", "--python", ""), "no Python at")
    assert_refused(attempt("install", make_venv(tmp_path / "empty")), "has no vllm", "--source")
    for folder in ("", env.root, env.purelib / "vllm/dist"):
        assert attempt("install", env, "--out", folder).exit_code == 2
    assert not (env.purelib / STORE).exists()


def test_pip_can_uninstall_what_forge_has_installed(env):
    install(env)
    pip = [sys.executable, "-m", "pip", "--python", env.python]
    subprocess.run([*pip, "uninstall", "-y", "vllm", "vllm-gaudi"], check=True)
    assert [*env.purelib.glob("vllm*"), *env.scripts.glob("vllm")] == []
