"""Code that a port takes from the release that the plugin was made for."""

import hashlib
import json
import shutil
import subprocess

import pytest

from forge.carrying import Releases
from forge.parallel import shared_map
from forge.sources import cache, pip
from forge_transforms.hpu import TARGET
from tests.support.carrying import CARRIED, OLDER, TABLE, older_plugin, port_options
from tests.support.wheels import (
    FILES,
    ONLY,
    assert_refused,
    build,
    checkout_files,
    contents,
    dist_info,
    forge,
    make_sdist,
    make_site,
    make_wheel,
    members,
    write_files,
    write_zip,
)


@pytest.fixture
def older(tmp_path):
    return make_wheel(tmp_path / "older", OLDER)


@pytest.fixture
def ported(tmp_path):
    """Runs a command on the newer vLLM and the older plugin."""
    newer, plugin = make_wheel(tmp_path, version="0.35.0"), older_plugin(tmp_path)
    options = ("--source", newer, "--plugin", plugin, *ONLY, *port_options(tmp_path))
    return lambda command, *more: forge(command, *options, *more)


@pytest.fixture
def downloads(older, monkeypatch):
    fetched = []

    def download(name, version, folder):
        fetched.append(str(version))
        return shutil.copy(older, folder) and folder / older.name

    monkeypatch.setattr(pip, "download", download)
    return fetched


def wheels_of(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["wheels"]


def test_every_kind_of_source_gives_the_same_bytes(ported, older, tmp_path):
    checkout = checkout_files(OLDER) | {"PKG-INFO": "Name: vllm\nVersion: 0.26.0\n"}
    sources = [
        older,
        make_site(tmp_path / "env", members(OLDER, version="0.26.0+empty")),
        write_files(tmp_path / "checkout", checkout),
        make_sdist(tmp_path / "vllm.tar.gz", checkout),
    ]
    outs = [tmp_path / f"out{number}" for number in range(len(sources))]
    for source, out in zip(sources, outs, strict=True):
        wheels_of(ported("build", "--json", "--carry-from", source, "--out", out))
    plugins = [next(out.glob("vllm_gaudi*")) for out in outs]
    assert len({plugin.read_bytes() for plugin in plugins}) == 1
    assert contents(plugins[0])[CARRIED].startswith(b"# Their licence.\n# Modified by forge: port")
    assert json.loads(dist_info(plugins[0], "forge.json"))["transforms"][-1]["carried"][1] == {
        "file": CARRIED,
        "release": "0.26.0",
        "origin": "vllm/old/table.py",
        "digest": f"sha256:{hashlib.sha256(TABLE).hexdigest()}",
    }


def test_a_forged_pair_needs_no_other_release(ported, older, out):
    vllm, plugin = wheels_of(ported("build", "--json", "--carry-from", older, "--out", out))
    again = ported("build", "--json", "--source", vllm, "--plugin", plugin, "--out", out / "again")
    assert [*map(contents, wheels_of(again))] == [contents(vllm), contents(plugin)]


def test_it_is_not_read_unless_something_is_carried(ported, older, tmp_path):
    junk = write_files(tmp_path, {"junk.whl": "junk"}) / "junk.whl"
    assert ported("diff", "--source", older, "--carry-from", junk).exit_code == 0
    assert_refused(ported("check", "--carry-from", junk), "not a wheel", "--carry-from")


def test_sources_that_will_not_do(ported, older, out, tmp_path):
    edited = make_site(tmp_path / "edited", members(OLDER))
    write_files(edited, {"vllm/old/table.py": "SIZE = 1\n"})
    patched = {**OLDER, "vllm/old/table.py": b"# Modified by forge: other\n"}
    for source, words in [
        ("", "cannot be empty"),
        (tmp_path / "absent", "no file, no folder and no version"),
        ("0.25.0", "another release"),
        (make_wheel(tmp_path, OLDER, version="0.26.0rc1"), "holds vllm 0.26.0rc1"),
        (older_plugin(tmp_path), "holds the project vllm_gaudi"),
        (build(older, out), "is forged"),
        (make_wheel(tmp_path / "patched", patched), "has forge's changes"),
        (edited, "differs from its RECORD"),
    ]:
        assert_refused(ported("check", "--carry-from", source), words, "--carry-from")


def test_without_an_index_the_error_names_the_option(ported):
    result = ported("check")
    assert_refused(result, "No package index", "stock vllm 0.26.0", "--carry-from")
    assert "--source" not in result.stderr


def test_one_download_that_is_not_hashed_again(ported, downloads, monkeypatch):
    assert "also reads vllm 0.26.0" in ported("check").stderr
    monkeypatch.delattr(cache, "_hash")
    assert ported("check").exit_code == 0
    assert downloads == ["0.26.0"]


@pytest.mark.parametrize("entries", [{}, members(OLDER) | {"vllm/old/table.py": b"SIZE = 3\n"}])
def test_a_damaged_download_is_fetched_again(ported, downloads, tmp_path, entries):
    sound = ported("diff").stdout
    write_zip(next((tmp_path / "cache").glob("vllm/*/*/*.whl")), entries)
    assert ported("diff").stdout == sound
    assert len(downloads) == 2


def test_only_the_main_process_downloads(downloads):
    releases = Releases(TARGET.distribution)
    tables = shared_map(lambda _: releases.sources("0.26.0")["vllm/old/table.py"], range(50))
    assert (set(tables), downloads) == ({TABLE}, ["0.26.0"])


def test_the_reports_show_only_what_changed_in_it(ported, older, tmp_path):
    stat = ported("diff", "--carry-from", older, "--stat").stdout
    row = next(line for line in stat.splitlines() if line.startswith(CARRIED))
    assert row.split(maxsplit=3)[1:] == ["+3", "-2", "carried from vllm/old/table.py of 0.26.0"]
    ported("diff", "--carry-from", older, "--html", tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("KEPT") == 6  # the context, side by side


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1"]])
def test_the_patch_still_gives_the_wheels_files(ported, older, out, tmp_path, tool):
    tree = write_files(tmp_path / "tree", FILES | contents(older_plugin(tmp_path)))
    patch = ported("diff", "--carry-from", older).stdout_bytes
    assert b"\n-SIZE = 1\n+SIZE = 2\n" in patch
    subprocess.run(tool, input=patch, cwd=tree, check=True, capture_output=True)
    _, plugin = wheels_of(ported("build", "--json", "--carry-from", older, "--out", out))
    for path, data in contents(plugin, "vllm_gaudi/").items():
        assert (tree / path).read_bytes() == data
