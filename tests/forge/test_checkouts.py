"""A checkout gives all of its files and its true version, or says why not."""

import pytest

from tests.support.wheels import (
    ONLY,
    assert_refused,
    build,
    checkout_files,
    commit_all,
    contents,
    forge,
    git,
    make_editable,
    write_files,
)

OLD = {
    "vllm/_version.py": "__version__ = version = '0.24.0'\n",
    "PKG-INFO": "Name: vllm\nVersion: 0.24.0\n",
}


@pytest.fixture
def root(tmp_path):
    """At v0.26.0, and never built."""
    files = checkout_files() | {".gitignore": "_version.py\nPKG-INFO\n"}
    del files["vllm/_version.py"]
    commit_all(root := write_files(tmp_path / "checkout", files))
    git(root, "tag", "v0.26.0")
    return root


def check(source):
    return forge("check", "--source", source, *ONLY)


def test_a_sparse_checkout(root, tmp_path):
    git(root, "sparse-checkout", "set", "--sparse-index", "vllm/configs", "requirements")
    make_editable(tmp_path / "venv", root)
    for source in (root, tmp_path / "venv"):
        assert_refused(check(source), "vllm/loose/module.py", "sparse-checkout disable")
    git(root, "sparse-checkout", "set", "vllm", "requirements")
    assert check(root).exit_code == 0


@pytest.mark.parametrize("name", ["vllm/run.sh", "setup.py"])
def test_a_tracked_file_that_is_gone(root, name):
    (root / name).unlink()
    assert_refused(check(root), name, "git restore")
    git(root, "update-index", "--skip-worktree", name)
    assert_refused(check(root), name)


def test_a_submodule(root, out, tmp_path):
    commit_all(write_files(root / "vllm/inner", {"code.py": ""}))
    git(root, "add", "vllm/inner")
    assert "vllm/inner/code.py" in contents(build(root, out))
    (root / "vllm/inner").rename(tmp_path / "away")
    (root / "vllm/inner").mkdir()
    assert_refused(check(root), "vllm/inner", "git submodule update")


def test_a_link_to_a_folder_is_not_dropped_in_silence(root):
    (root / "vllm/alias").symlink_to("loose")
    git(root, "add", "vllm/alias")
    assert_refused(check(root), "vllm/alias is a link to a folder")


@pytest.mark.parametrize("name", OLD)
def test_the_tag_wins_over_what_an_earlier_build_left(root, out, name):
    write_files(root, {name: OLD[name]})
    assert f"{name} says 0.24.0" in check(root).stderr
    built = build(root, out)
    assert built.name.startswith("vllm-0.26.0+")
    assert b"__version__ = '0.26.0'" in contents(built)["vllm/_version.py"]

    git(root, "commit", "--allow-empty", "--message", "Later")
    assert_refused(check(root), "later than its tag v0.26.0", f"{name} says 0.24.0")
    write_files(root, {"vllm/_version.py": "__version__ = '0.26.1.dev1'\n"})
    assert check(root).stdout.startswith("vllm 0.26.1.dev1 ")


def test_a_version_file_without_a_version_has_no_say(root):
    write_files(root, {"vllm/_version.py": "__version__ = 'dev'\n"})
    assert check(root).stdout.startswith("vllm 0.26.0 ")


def test_of_several_tags_the_release_wins_unless_a_file_names_another(root):
    for tag in ("v0.26.0rc1", "v0.27.0rc0", "v1-notes"):
        git(root, "tag", "--annotate", "--message", tag, tag)
    assert check(root).stdout.startswith("vllm 0.26.0 ")
    write_files(root, {"vllm/_version.py": "__version__ = '0.27.0rc0'\n"})
    assert check(root).stdout.startswith("vllm 0.27.0rc0 ")


def test_an_editable_install_whose_checkout_has_moved(root, tmp_path):
    make_editable(tmp_path / "venv", root)
    assert check(tmp_path / "venv").stderr == ""
    git(root, "tag", "--delete", "v0.26.0")
    git(root, "tag", "v0.27.0")
    assert "tag v0.27.0, but is built as 0.26.0" in check(tmp_path / "venv").stderr


@pytest.mark.parametrize(
    ("variable", "value", "reason"),
    [
        ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1", "safe.directory"),
        ("PATH", "/nowhere", "git does not start"),
    ],
)
def test_a_checkout_that_git_does_not_read(root, monkeypatch, variable, value, reason):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv(variable, value)
    assert_refused(check(root), reason)
    result = check(write_files(root, OLD))
    assert (result.exit_code, reason in result.stderr) == (0, True)
