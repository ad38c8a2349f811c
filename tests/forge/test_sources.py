"""Every kind of source gives the same files."""

import zipfile

import pytest

from tests.support.wheels import (
    FILES,
    ONLY,
    SITE,
    assert_refused,
    build,
    checkout_files,
    commit_all,
    contents,
    dist_info,
    forge,
    git,
    make_editable,
    make_sdist,
    make_site,
    members,
    write_files,
    write_zip,
)

LITTER = {"vllm/memory.py.orig": "", "vllm/.memory.py.swp": "", "vllm/__pycache__/a.pyc": ""}


@pytest.fixture
def expected(wheel, tmp_path):
    return contents(build(wheel, tmp_path / "expected"), "vllm/")


@pytest.mark.parametrize(
    "below", ["", "lib/python3.12/site-packages", "lib/python3.12/site-packages/vllm"]
)
def test_environment_of_another_python(tmp_path, out, expected, wheel, below):
    write_files(make_site(tmp_path / "venv"), LITTER | {"vllm/scratch.py": ""})
    built = build(tmp_path / "venv" / below, out)
    assert contents(built, "vllm/") == expected
    assert contents(built) == contents(build(wheel, tmp_path / "from-wheel"))


@pytest.mark.parametrize("variable", ["VIRTUAL_ENV", "CONDA_PREFIX"])
def test_the_default_is_the_active_environment(tmp_path, out, expected, monkeypatch, variable):
    make_site(tmp_path / "conda")
    (tmp_path / "conda/lib/python3.1").symlink_to("python3.12")  # as conda does
    monkeypatch.delenv("VIRTUAL_ENV")
    monkeypatch.setenv(variable, str(tmp_path / "conda"))
    assert "Using the vllm installed in" in forge("build", "--out", out, *ONLY).stderr
    assert contents(next(out.glob("*.whl")), "vllm/") == expected


def test_a_venv_sees_system_packages_if_made_so(tmp_path, out, expected):
    make_site(tmp_path / "system")
    settings = f"home = {tmp_path}/system/bin\ninclude-system-site-packages = true\n"
    write_files(tmp_path / "venv", {"pyvenv.cfg": settings, "lib/python3.12/site-packages/a": ""})
    assert contents(build(tmp_path / "venv", out), "vllm/") == expected


def test_a_changed_installed_file_is_built_as_it_is(tmp_path, out):
    write_files(make_site(tmp_path / "venv"), {"vllm/loose/module.py": "VALUE = 2\n"})
    result = forge("build", "--source", tmp_path / "venv", "--out", out, *ONLY)
    assert "vllm/loose/module.py differs from its RECORD hash" in result.stderr
    assert contents(next(out.glob("*.whl")))["vllm/loose/module.py"] == b"VALUE = 2\n"


def test_files_linked_into_an_installers_cache(tmp_path, out, expected):
    site = make_site(tmp_path / "venv")
    (site / SITE).rename(tmp_path / "cached")
    (site / SITE).symlink_to(tmp_path / "cached")
    assert contents(build(site, out), "vllm/") == expected


@pytest.mark.parametrize("uses_git", [True, False])
def test_editable_install(tmp_path, out, expected, uses_git):
    root = write_files(tmp_path / "my vllm", checkout_files() | {".gitignore": "_version.py\n"})
    if uses_git:
        commit_all(root)
        write_files(root, {"vllm/scratch.py": "", "vllm/notes.txt": ""})
    write_files(root, LITTER)
    make_editable(tmp_path / "venv", root)
    result = forge("build", "--source", tmp_path / "venv", "--out", out, *ONLY)
    assert ("vllm/scratch.py" in result.stderr) == uses_git
    built = out / "vllm-0.26.0+gaudi-py3-none-any.whl"
    assert contents(built, "vllm/") == expected
    assert not [name for name in contents(built) if "editable" in name or "direct_url" in name]


def test_editable_install_of_the_older_kind(tmp_path, out, expected):
    root = write_files(tmp_path / "checkout", checkout_files())
    write_files(tmp_path / "venv", {"lib/python3.10/site-packages/vllm.egg-link": f"{root}\n."})
    assert contents(build(tmp_path / "venv", out), "vllm/") == expected


@pytest.mark.parametrize("kind", ["checkout", "package", "sdist"])
def test_checkout_and_sdist(tmp_path, out, expected, kind):
    root = write_files(tmp_path / "vllm", checkout_files() | LITTER)
    sdist = make_sdist(tmp_path / "renamed")
    built = build({"checkout": root, "package": root / "vllm", "sdist": sdist}[kind], out)
    assert contents(built, "vllm/") == expected
    assert zipfile.ZipFile(built).getinfo("vllm/run.sh").external_attr >> 16 & 0o100
    assert 'Requires-Dist: regex\nProvides-Extra: audio\nRequires-Dist: av; extra == "audio"' in (
        dist_info(built, "METADATA")
    )
    assert "vllm = vllm.memory:release" in dist_info(built, "entry_points.txt")
    assert dist_info(built, "licenses/LICENSE") == "Our licence.\n"


def test_a_checkout_without_a_version_says_how_to_give_one(tmp_path, out, monkeypatch):
    root = write_files(tmp_path / "checkout", checkout_files())
    (root / "vllm/_version.py").unlink()
    commit_all(root)
    assert_refused(forge("check", "--source", root), "SETUPTOOLS_SCM_PRETEND_VERSION=")
    git(root, "tag", "v0.24.0")
    assert build(root, out).name.startswith("vllm-0.24.0+gaudi-")
    monkeypatch.setenv("SETUPTOOLS_SCM_PRETEND_VERSION", "0.25.1")
    assert b"__version__ = '0.25.1'" in contents(build(root, out))["vllm/_version.py"]


def test_stored_members_and_folder_entries(tmp_path, out, expected):
    source = write_zip(tmp_path / "a.whl", {"vllm/": b"", **members()}, zipfile.ZIP_STORED)
    assert contents(build(source, out), "vllm/") == expected


def test_a_dropped_member_is_never_inflated(tmp_path, out, expected):
    source = write_zip(tmp_path / "a.whl", members(), zipfile.ZIP_STORED)
    source.write_bytes(source.read_bytes().replace(FILES["vllm/vllm-rs"], b"junk"))
    assert contents(build(source, out), "vllm/") == expected


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("checkout", "requirements/common.txt"),
        ("venv", "pyvenv.cfg"),
        ("venv", "lib/python3.12/site-packages/other.pth"),
    ],
)
def test_a_text_file_that_is_not_utf_8_is_named(tmp_path, out, source, name):
    write_files(tmp_path / "checkout", checkout_files())
    make_site(tmp_path / "venv")
    write_files(tmp_path / source, {name: "# caf\xe9\n".encode("latin-1")})
    result = forge("build", "--source", tmp_path / source, "--out", out, *ONLY)
    assert result.exit_code == 2
    assert f"{name} is not UTF-8" in " ".join(result.stderr.split())
