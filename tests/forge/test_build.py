"""The wheel's contract."""

import json
import stat
import zipfile

import pytest
from installer.sources import WheelFile

from tests.support.wheels import (
    FILES,
    NATIVE,
    ONLY,
    SITE,
    assert_refused,
    build,
    contents,
    dist_info,
    forge,
    make_site,
    make_wheel,
    members,
    write_zip,
)


def test_output_is_input_less_drops_plus_additions(wheel, out):
    built = build(wheel, out)
    manifest = json.loads(dist_info(built, "forge.json"))
    files = contents(built, "vllm/")
    assert set(manifest["dropped"]) == NATIVE
    assert set(files) == FILES.keys() - NATIVE | set(manifest["added"])
    assert {name for name in FILES.keys() - NATIVE if files[name] != FILES[name]} == {SITE}
    assert files[SITE].startswith(b"# Modified by forge: empty-cache\n")
    assert dist_info(built, "licenses/LICENSE") == "Our licence.\n"


def test_only_the_runtime_modules_in_use_are_added(wheel, out):
    added = set(contents(build(wheel, out), "vllm/_forge/"))
    assert added == {f"vllm/_forge/{name}.py" for name in ("__init__", "device", "memory")}


def test_record_is_valid_and_run_bits_stay(wheel, out):
    built = build(wheel, out)
    with WheelFile.open(built) as source:
        source.validate_record()
    modes = {i.filename: i.external_attr >> 16 for i in zipfile.ZipFile(built).infolist()}
    assert {name for name, mode in modes.items() if mode & stat.S_IXUSR} == {"vllm/run.sh"}


@pytest.mark.parametrize(
    ("given", "options", "expected"),
    [
        ("0.26.0", (), "0.26.0+gaudi"),
        ("0.26.0+empty", (), "0.26.0+gaudi"),
        ("0.26.0+cu130", (), "0.26.0+gaudi"),
        ("0.26.0+cpu", (), "0.26.0+gaudi"),
        ("0.26.1.dev12+g1a2b3c", (), "0.26.1.dev12+gaudi.g1a2b3c"),
        ("0.26.1.dev12+g1a2b3c.d20260101.empty", (), "0.26.1.dev12+gaudi.g1a2b3c"),
        ("0.26.0", ("--local-version", "Site-2"), "0.26.0+site.2"),
    ],
)
def test_one_version_everywhere(tmp_path, out, given, options, expected):
    built = build(make_wheel(tmp_path, version=given), out, *options)
    assert built.name == f"vllm-{expected}-py3-none-any.whl"
    metadata = contents(built)[f"vllm-{expected}.dist-info/METADATA"].decode()
    assert f"\nVersion: {expected}\n" in metadata
    assert metadata.endswith("\n\nVersion: in the text stays\n")
    assert dist_info(built, "WHEEL").endswith("Root-Is-Purelib: true\nTag: py3-none-any\n")
    assert contents(built)["vllm/_version.py"] == FILES["vllm/_version.py"]


def test_a_development_version_gets_a_note(tmp_path):
    source = make_wheel(tmp_path, version="0.26.1.dev12+g1a2b3c")
    assert "development version" in forge("check", "--source", source, *ONLY).stderr


@pytest.mark.parametrize(("label", "word"), [("my.CPU", "CPU platform"), ("a b", "no valid")])
def test_bad_labels(wheel, out, label, word):
    assert_refused(forge("build", "--source", wheel, "--out", out, "--local-version", label), word)


def test_the_data_folder_follows_the_version(tmp_path, out):
    source = make_wheel(tmp_path, {**FILES, "vllm-0.26.0.data/scripts/go.sh": b"#!/bin/sh\n"})
    assert "vllm-0.26.0+gaudi.data/scripts/go.sh" in contents(build(source, out))


def test_same_bytes_from_any_folder_and_member_order(wheel, tmp_path):
    shuffled = write_zip(tmp_path / "elsewhere" / "renamed.zip", [*members().items()][::-1])
    first, second = build(wheel, tmp_path / "a"), build(shuffled, tmp_path / "b")
    assert first.read_bytes() == second.read_bytes()
    assert str(tmp_path) not in dist_info(first, "forge.json")


@pytest.mark.parametrize(
    ("epoch", "expected"),
    [("1700000000", (2023, 11, 14, 22, 13, 20)), ("0", (1980, 1, 1, 0, 0, 0))],
)
def test_source_date_epoch(wheel, out, monkeypatch, epoch, expected):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
    assert {info.date_time for info in zipfile.ZipFile(build(wheel, out)).infolist()} == {expected}


def test_manifest_names_source_statuses_and_sites(wheel, out):
    manifest = json.loads(dist_info(build(wheel, out), "forge.json"))
    assert (manifest["schema"], manifest["source"]["version"]) == (1, "0.26.0")
    transforms = {entry["id"]: entry for entry in manifest["transforms"]}
    assert transforms["empty-cache"]["sites"] == [{"file": SITE, "line": 5}]
    assert transforms["logit-bias"]["status"] == "skipped"
    assert [c["old"] for c in manifest["requirements"]] == [
        "numba==0.65.0",
        "torch==2.11.0",
        "next-gpu-library",
    ]


def test_forging_again_changes_nothing(wheel, tmp_path):
    once = build(wheel, tmp_path / "a")
    assert build(once, tmp_path / "b").read_bytes() == once.read_bytes()
    installed = make_site(tmp_path / "venv", contents(once))
    assert contents(build(installed, tmp_path / "c")) == contents(once)
    assert "already-applied" in forge("check", "--source", once, *ONLY).stdout
    diff = forge("diff", "--source", once, *ONLY)
    assert (diff.exit_code, diff.stdout) == (0, "")
    assert '"schema": 1' in diff.stderr


FIXED, FAULTY = b"forge_memory.release_cache()", b"torch.accelerator.empty_cache()"


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (lambda code: code.replace(FIXED, FAULTY), "drifted"),
        (lambda code: code.replace(FIXED, b"pass"), "drifted"),
        (lambda code: FILES[SITE], "applied"),
        (lambda code: code.replace(FIXED, b"# Why.\n    " + FIXED), "already-applied"),
        (lambda code: b"\xef\xbb\xbf" + code.replace(b"\n", b"\r\n"), "already-applied"),
        (lambda code: code + b"import os\ndef mine(): ...\n", "already-applied"),
    ],
    ids=["reverted", "removed", "the stock file", "a comment", "CRLF and a BOM", "other code"],
)
def test_a_fix_that_was_undone_is_not_already_applied(wheel, tmp_path, edit, status):
    site = make_site(tmp_path / "venv", contents(build(wheel, tmp_path / "once")))
    assert FIXED in (site / SITE).read_bytes()
    (site / SITE).write_bytes(edit((site / SITE).read_bytes()))
    result = forge("check", "--source", site, *ONLY)
    assert f"empty-cache {status}" in " ".join(result.stdout.split())
    assert result.exit_code == ("`def release` as forge has left it" in result.stdout)


def test_a_forged_source_needs_the_same_selection_and_forge(wheel, out, monkeypatch):
    once = build(wheel, out)
    assert_refused(forge("check", "--source", once), "already forged", "--source 0.26.0")
    monkeypatch.setattr("forge.plan.__version__", "9")
    assert_refused(forge("check", "--source", once, *ONLY), "by forge 0.", "--source 0.26.0")


def test_drift_stops_the_build_and_names_every_way_on(wheel, out):
    result = forge("build", "--source", wheel, "--out", out)
    assert result.exit_code == 1
    assert not out.exists()
    for id in ("batched-count", "logit-bias", "layer-refs", "oink-dispatch"):
        assert f"--skip {id}" in result.stderr


def test_the_input_is_never_run_or_changed(tmp_path, out):
    marker = tmp_path / "ran"
    files = {**FILES, "vllm/__init__.py": f"open({str(marker)!r}, 'w')".encode()}
    site = make_site(tmp_path / "venv", members(files))
    before = {path: path.read_bytes() for path in site.rglob("*") if path.is_file()}
    build(site, out)
    assert not marker.exists()
    assert {path: path.read_bytes() for path in site.rglob("*") if path.is_file()} == before
