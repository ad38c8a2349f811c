"""Bad input ends in exit 2 and one message, with nothing written."""

import errno
import os
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support.wheels import (
    FILES,
    ONLY,
    SITE,
    assert_refused,
    build,
    checkout_files,
    contents,
    forge,
    make_sdist,
    make_site,
    make_wheel,
    members,
    record_hash,
    write_files,
    write_zip,
)

DEEP = b"x = " + b"(" * 500 + b"1" + b")" * 500 + b"\n"


@pytest.fixture
def refused(out):
    def check(source, *words, options=()):
        assert_refused(forge("build", "--source", source, "--out", out, *ONLY, *options), *words)
        assert not out.exists()

    return check


@pytest.mark.parametrize("keep", [0, 10, -10])
def test_cut_wheel(wheel, refused, keep):
    wheel.write_bytes(wheel.read_bytes()[:keep])
    refused(wheel, str(wheel), "cut short")


@pytest.mark.parametrize("keep", [10, -4])
def test_cut_sdist(tmp_path, refused, keep):
    sdist = make_sdist(tmp_path / "a.tar.gz")
    sdist.write_bytes(sdist.read_bytes()[:keep])
    refused(sdist, "cut short")


def test_things_that_are_no_source(tmp_path, refused):
    refused(write_files(tmp_path, {"a.whl": "<html>"}) / "a.whl", "not a wheel")
    refused(write_zip(tmp_path / "a.zip", FILES), "0 .dist-info folders")
    refused(tmp_path / "missing.whl", "no file, no folder and no version")
    refused(tmp_path, "no environment or checkout")
    refused(write_files(tmp_path / "bare", FILES), "version and requirements are unknown")
    refused("", "cannot be empty")


def test_record_problems_are_all_named(tmp_path, refused):
    entries = members() | {SITE: b"changed", "vllm/smuggled.py": b""}
    del entries["vllm/run.sh"]
    problems = [
        f"wrong hash for {SITE}",
        "no hash for vllm/smuggled.py",
        "no member for vllm/run.sh",
    ]
    refused(write_zip(tmp_path / "a.whl", entries), *problems)


def test_another_project(tmp_path, refused):
    refused(make_wheel(tmp_path, name="sglang"), "the project sglang, not vllm")


def test_too_old(tmp_path, refused):
    refused(make_wheel(tmp_path, version="0.17.0"), "older than 0.17.1")
    refused("0.9.2", "older than 0.17.1")


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("name", [SITE, "vllm/loose"])
def test_duplicate_members(tmp_path, refused, name):
    refused(write_zip(tmp_path / "a.whl", [*members().items(), (name, b"")]), "duplicate", name)


@pytest.mark.parametrize("name", ["../a.py", "/a.py", "vllm/../../a.py", "vllm\\a.py", "C:a.py"])
def test_names_that_leave_the_tree(tmp_path, refused, name):
    refused(make_wheel(tmp_path, {**FILES, name: b""}), "leaves the tree")


def test_a_name_is_never_a_control_sequence(tmp_path, refused):
    refused(make_wheel(tmp_path, {**FILES, "vllm/\x1b[2J.py": b""}), "vllm/\\x1b[2J.py")


def test_links_that_leave_the_tree(tmp_path, wheel, refused):
    link = zipfile.ZipInfo("vllm/link.py")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr(link, "../../outside.py")
    refused(wheel, "links", "vllm/link.py")

    member = tarfile.TarInfo("vllm-0.26.0/vllm/link.py")
    member.type, member.linkname = tarfile.SYMTYPE, "../../outside.py"
    refused(make_sdist(tmp_path / "a.tar.gz", extra=[member]), "link that leaves the tree")
    escaping = tarfile.TarInfo("vllm-0.26.0/../outside.py")
    refused(make_sdist(tmp_path / "b.tar.gz", extra=[escaping]), "name leaves the tree")

    for name, to in {"link.py": wheel, "folder": wheel.parent}.items():
        root = write_files(tmp_path / f"checkout-{name}", checkout_files())
        (root / "vllm" / name).symlink_to(to)
        refused(root, f"vllm/{name} is a link that leaves the tree")


@pytest.mark.parametrize("code", [b"def (:", DEEP, b"\xff\xfe", b"\0", b"# coding: nonsense\n"])
def test_a_target_file_that_does_not_parse(tmp_path, refused, code):
    refused(make_wheel(tmp_path, {**FILES, SITE: code + FILES[SITE]}), f"{SITE} does not parse")


def test_a_target_file_that_parses_but_is_too_deep_to_follow(tmp_path, refused):
    code = b"import torch\ntorch" + b".a" * 1200 + b".empty_cache()\n"
    refused(make_wheel(tmp_path, {**FILES, SITE: code}), SITE)


def test_a_file_that_is_no_target_is_never_parsed(tmp_path, out):
    assert build(make_wheel(tmp_path, {**FILES, "vllm/deep.py": DEEP}), out).exists()


def test_a_tree_that_was_patched_by_hand(tmp_path, wheel, refused):
    patched = contents(build(wheel, tmp_path / "first"), "vllm/")
    refused(write_files(tmp_path / "checkout", checkout_files(patched)), SITE, "Undo the patch")


def test_an_installed_tree_that_lacks_a_file(tmp_path, refused):
    site = make_site(tmp_path / "venv")
    (site / "vllm/run.sh").unlink()
    refused(site, "lacks vllm/run.sh")


@pytest.mark.parametrize(("limit", "word"), [("MAX_MEMBERS", "members"), ("MAX_BYTES", "GiB")])
def test_limits_hold_before_anything_is_inflated(
    tmp_path, wheel, refused, monkeypatch, limit, word
):
    sdist = make_sdist(tmp_path / "a.tar.gz")
    monkeypatch.setattr(f"forge.sources.checks.{limit}", 5)
    monkeypatch.delattr("forge.sources.wheel.inflate")
    monkeypatch.delattr("forge.sources.sdist._extract")
    for source in (wheel, sdist, make_site(tmp_path / "venv")):
        refused(source, "the limit", word)


def test_a_member_larger_than_it_declares(wheel, refused):
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("vllm/bomb", bytes(10**6), zipfile.ZIP_DEFLATED)
        archive.getinfo("vllm/bomb").file_size = 10
    refused(wheel, "vllm/bomb does not have its declared size")


def test_output_folders(tmp_path, wheel, monkeypatch):
    site = make_site(tmp_path / "venv")
    inside = site / "vllm" / "dist"
    assert_refused(forge("build", "--source", site, "--out", inside, *ONLY), "inside the input")
    assert not inside.exists()
    assert_refused(forge("build", "--source", wheel, "--out", wheel / "a"), "no writable folder")
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root can write anywhere
    assert_refused(forge("build", "--source", wheel, "--out", tmp_path), "no writable folder")


def test_a_full_disk(wheel, refused, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    refused(wheel, "No space left on device")


@pytest.mark.parametrize("is_first", [True, False])
def test_a_rename_that_fails_takes_back_the_earlier_ones(wheel, out, monkeypatch, is_first):
    before = {} if is_first else {"constraints.txt": b"old"}
    write_files(out, before).mkdir(exist_ok=True)
    rename = Path.replace

    def refuse_wheels(path, to):
        if to.suffix == ".whl":
            raise OSError(errno.EPERM, os.strerror(errno.EPERM))
        rename(path, to)

    monkeypatch.setattr(Path, "replace", refuse_wheels)
    assert_refused(forge("build", "--source", wheel, "--out", out, *ONLY), "not permitted")
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


def with_header(file, header):
    name = f"vllm-0.26.0.dist-info/{file}"
    entries = members()
    old, entries[name] = entries[name], header + b"\n" + entries[name].partition(b"\n")[2]
    record = "vllm-0.26.0.dist-info/RECORD"
    hashes = (record_hash(data).encode() for data in (old, entries[name]))
    return entries | {record: entries[record].replace(*hashes)}


@pytest.mark.parametrize(
    ("file", "header", "words"),
    [
        ("WHEEL", b"Wheel-Version: 2.0", "Wheel-Version 2.0"),
        ("WHEEL", b"\xef\xbb\xbfWheel-Version: 2.0\r", "Wheel-Version 2.0"),
        ("WHEEL", b"Wheel-Version: next", "Wheel-Version of"),
        ("METADATA", b"Metadata-Version: 3.0", "Metadata-Version 3.0"),
    ],
)
def test_a_format_of_the_future(tmp_path, refused, file, header, words):
    refused(write_zip(tmp_path / "a.whl", with_header(file, header)), words)
    refused(make_site(tmp_path / "venv", with_header(file, header)), words)


def test_a_later_minor_version_of_the_wheel_format_is_a_warning(tmp_path):
    source = write_zip(tmp_path / "a.whl", with_header("WHEEL", b"Wheel-Version: 1.9"))
    result = forge("check", "--source", source, *ONLY)
    assert (result.exit_code, "Wheel-Version 1.9" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    "words",
    [
        ("build", "--out"),
        ("build", "--local-version"),
        ("build", "--plugin"),
        ("build", "--target"),
        ("build", "--skip"),
        ("diff", "--html"),
    ],
)
def test_an_empty_value(wheel, out, monkeypatch, words):
    out.mkdir()
    monkeypatch.chdir(out)
    result = forge(*words, "", "--source", wheel, *ONLY)
    assert_refused(result)
    assert "empty" in result.stderr or "''" in result.stderr
    assert not [*out.iterdir()]


def test_bad_source_date_epoch(wheel, refused, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "yesterday")
    refused(wheel, "SOURCE_DATE_EPOCH")


@pytest.mark.parametrize(
    ("manifest", "word"), [(b"[", "damaged"), (b"{}", "damaged"), (b'{"schema": 2}', "Upgrade")]
)
def test_an_unreadable_manifest(tmp_path, refused, manifest, word):
    refused(make_wheel(tmp_path, {**FILES, "vllm-0.26.0.dist-info/forge.json": manifest}), word)


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (("--skip", "logit_bais"), "Did you mean logit-bias?"),
        (("--skip", "empty-cache"), "both --only and --skip"),
        (("--only", "plugin-lora"), "--plugin"),
        (("--target", "tpu"), "Installed: hpu"),
        (("--plugin", "p", "--no-plugin"), "not both"),
    ],
)
def test_bad_options(wheel, refused, options, word):
    refused(wheel, word, options=options)
