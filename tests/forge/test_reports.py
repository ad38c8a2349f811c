"""diff, check, list and explain."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from forge_transforms.hpu import TARGET
from tests.support.wheels import (
    FILES,
    NATIVE,
    ONLY,
    SITE,
    assert_refused,
    build,
    contents,
    forge,
    git,
    make_wheel,
    write_files,
)

AWKWARD = {
    **{name: data for name, data in FILES.items() if name not in NATIVE},
    "vllm/crlf.py": FILES[SITE].replace(b"\n", b"\r\n"),
    "vllm/no end.py": FILES[SITE].rstrip(),
    "vllm/latin.py": b"# coding: latin-1\n# \xe9\x0c\x1b[2J\n" + FILES[SITE],
}


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1", "--binary"]])
def test_the_patch_gives_the_wheels_files(tmp_path, out, tool):
    source = make_wheel(tmp_path, AWKWARD)
    git(tmp_path, "init")  # site-packages often lies inside a repository
    root = write_files(tmp_path / "site", AWKWARD)
    patch = forge("diff", "--source", source, *ONLY).stdout_bytes
    subprocess.run(tool, input=patch, cwd=root, check=True, capture_output=True)
    files = {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}
    assert files == contents(build(source, out), "vllm/")


def on_terminal(*arguments, **variables):
    leader, follower = pty.openpty()
    command = [sys.executable, "-m", "forge", *map(str, arguments)]
    variables = {**os.environ, "TERM": "xterm", **variables}
    process = subprocess.Popen(command, stdin=follower, stdout=follower, env=variables)
    os.close(follower)
    output = b""
    with open(leader, "rb", buffering=0) as terminal, suppress(OSError):  # raised at its end
        while chunk := terminal.read(4096):
            output += chunk
    assert process.wait() == 0
    return output.decode()


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_pager_and_colour_but_no_input_escapes(tmp_path, no_color):
    pager = write_files(tmp_path, {"less": "#!/bin/sh\necho paged; cat\n"}) / "less"
    pager.chmod(0o755)
    source = make_wheel(tmp_path, AWKWARD)
    shown = on_terminal(
        "diff", "--source", source, *ONLY, PAGER=str(pager), LESS="", NO_COLOR=no_color
    )
    assert shown.startswith("paged")
    assert ("\x1b[32m+    forge_memory.release_cache()" in shown) == (not no_color)
    assert "\x1b[2J" not in shown
    assert "\\x1b[2J" in shown


def test_stat_and_json(wheel):
    stat = forge("diff", "--source", wheel, "--stat", *ONLY).stdout
    assert [SITE, "+3", "-1"] in [line.split() for line in stat.splitlines()]
    files = json.loads(forge("diff", "--source", wheel, "--json", *ONLY).stdout)["files"]
    assert (
        "".join(file["patch"] for file in files) == forge("diff", "--source", wheel, *ONLY).stdout
    )


def test_no_patch_or_page_comes_of_drift(wheel, tmp_path):
    result = forge("diff", "--source", wheel, "--html", tmp_path / "page.html")
    assert (result.exit_code, result.stdout) == (1, "")
    assert not (tmp_path / "page.html").exists()


def test_a_page_goes_through_a_link_or_a_fifo(wheel, tmp_path):
    real, link, fifo = (tmp_path / name for name in ("real", "link", "fifo"))
    link.symlink_to(real)
    assert forge("diff", "--source", wheel, "--html", link, *ONLY).exit_code == 0
    assert link.is_symlink()
    assert real.read_text().startswith("<!doctype html>")

    os.mkfifo(fifo)
    with (
        (tmp_path / "copy").open("wb") as copy,
        subprocess.Popen(["cat", fifo], stdout=copy) as cat,
    ):
        try:
            forge("diff", "--source", wheel, "--html", fifo, *ONLY)
            assert fifo.is_fifo()
            cat.wait(10)
        finally:
            cat.kill()
    assert (tmp_path / "copy").read_text() == real.read_text()


def test_a_page_goes_to_an_open_descriptor(wheel, tmp_path):
    with (tmp_path / "log").open("a+") as log:
        print("before", file=log, flush=True)
        forge("diff", "--source", wheel, "--html", f"/dev/fd/{log.fileno()}", *ONLY)
        log.seek(0)
        assert log.read().startswith("before\n<!doctype html>")


def test_places_that_take_no_page(wheel, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for page, word in {"loop": "loop of links", "new/": "a folder", "stock": "a folder"}.items():
        assert_refused(forge("diff", "--source", wheel, "--html", f"{tmp_path}/{page}"), word)


def test_check_tabulates_releases_and_reports_all_drift(wheel, tmp_path):
    moved = b"import torch\nfirst = torch.cuda.empty_cache\nrun(torch.accelerator.empty_cache)\n"
    later = make_wheel(tmp_path, {**FILES, SITE: moved}, version="0.40.0")
    result = forge("check", "--source", wheel, "--source", later, *ONLY)
    assert result.exit_code == 1
    text = " ".join(result.stdout.split())
    assert "| transform | 0.26.0 | 0.40.0 |" in text
    assert "| empty-cache | applied | drifted |" in text
    assert f"{SITE}:2 expected: a direct call of torch.cuda.empty_cache found: torch.cuda" in text
    assert f"{SITE}:3 expected:" in text
    assert "--skip empty-cache" in text

    report = json.loads(
        forge("check", "--source", wheel, "--source", later, "--json", *ONLY).stdout
    )
    assert [report["ok"], *(source["ok"] for source in report["sources"])] == [False, True, False]


def test_list():
    ids = [transform.id for transform in TARGET.transforms]
    assert [line.split()[0] for line in forge("list").stdout.splitlines()] == ids
    assert [row["id"] for row in json.loads(forge("list", "--json").stdout)["transforms"]] == ids


def test_explain():
    text = " ".join(forge("explain", "empty-cache").stdout.split())
    for words in ("not a DeviceAllocator", "Why", "forge_memory.release_cache()", "When it can go"):
        assert words in text
    assert json.loads(forge("explain", "plugin-oink", "--json").stdout)["requires"] == [
        "oink-dispatch"
    ]
    assert_refused(forge("explain", "emptycache"), "Did you mean empty-cache?")


def test_help_loads_no_engine_and_building_loads_no_torch(wheel, out):
    def loaded(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "forge", *map(str, arguments)]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    assert not {"libcst", "rich", "packaging"} & loaded("--help")
    building = loaded("build", "--source", wheel, "--out", out, *ONLY)
    assert "libcst" in building
    assert not {"torch", "vllm", "forge_transforms.hpu.runtime"} & building
