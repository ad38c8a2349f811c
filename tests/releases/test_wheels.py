"""The wheel's contract, on real releases."""

import json
import re
import shutil
import sys
import tarfile
import zipfile

import pytest
from packaging.requirements import Requirement

from forge.metadata import extra_of, requirements
from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules.files import is_native
from tests.support.installing import INSTALLERS, files_under, install_into, run
from tests.support.releases import PINNED, ROOT, forge, forged, sdist, wheel
from tests.support.wheels import contents, dist_info


def documented_statuses():
    """From the manual's table: for each release, the status of each transform."""
    table = (ROOT / "docs/transforms.md").read_text().partition("| transform ")[2]
    header, _, *rows = (re.findall(r"[\w.-]+", row) for row in table.split("\n\n")[0].splitlines())
    return {version: {row[0]: row[at] for row in rows} for at, version in enumerate(header, 1)}


def manifest(built):
    return json.loads(dist_info(built, "forge.json"))


def build(source, out):
    result = forge("build", "--source", source, "--out", out)
    assert result.returncode == 0, result.stderr
    return next(out.glob("*.whl"))


@pytest.mark.parametrize("version", PINNED)
def test_statuses(version):
    statuses = {entry["id"]: entry["status"] for entry in manifest(forged(version))["transforms"]}
    assert statuses == documented_statuses()[version]


@pytest.mark.parametrize("version", PINNED)
def test_output_is_input_less_drops_plus_additions(version):
    def checksums(path):
        members = zipfile.ZipFile(path).infolist()
        return {
            m.filename: m.CRC for m in members if m.filename.startswith("vllm/") and not m.is_dir()
        }

    stock, built, record = (
        checksums(wheel(version)),
        checksums(forged(version)),
        manifest(forged(version)),
    )
    assert built.keys() == stock.keys() - set(record["dropped"]) | set(record["added"])
    changed = {name for name in built.keys() & stock.keys() if built[name] != stock[name]}
    assert changed == {site["file"] for entry in record["transforms"] for site in entry["sites"]}
    assert not any(data.startswith(b"\x7fELF") for data in contents(forged(version)).values())


@pytest.mark.parametrize("version", PINNED)
def test_requirements_are_those_of_common_txt(version):
    with tarfile.open(sdist(version), "r|gz") as archive:
        member = next(m for m in archive if m.name == f"vllm-{version}/requirements/common.txt")
        text = archive.extractfile(member).read().decode()
    lines = filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()))
    changes = manifest(forged(version))["requirements"]
    tightened = {Requirement(c["old"]): Requirement(c["new"]) for c in changes if c["new"]}
    expected = {tightened.get(requirement, requirement) for requirement in map(Requirement, lines)}
    found = requirements(dist_info(forged(version), "METADATA").encode())
    assert {requirement for requirement in found if not extra_of(requirement)} == expected
    assert {requirement.name for requirement in tightened} <= {"transformers"}


def test_the_docs_table_is_what_check_prints():
    result = forge("check", *(f"--source={version}" for version in PINNED))
    assert (result.returncode, result.stdout.count("\n")) == (
        0,
        len(TARGET.distribution.transforms) + 2,
    )
    assert result.stdout in (ROOT / "docs/transforms.md").read_text()


def test_strict_tools_accept_the_wheel(tmp_path):
    strict = ["--validate-record", "all", "--no-compile-bytecode", "--destdir", tmp_path]
    run(sys.executable, "-m", "installer", *strict, forged("0.26.0"))
    assert [*tmp_path.rglob("forge.json")]
    assert "No errors detected" in run("unzip", "-tq", forged("0.26.0"))


@pytest.mark.parametrize("installer", INSTALLERS)
def test_it_installs_and_forging_it_again_changes_nothing(tmp_path, installer):
    site = install_into(tmp_path / "site", forged("0.26.0"), installer)
    assert files_under(site, "vllm") == contents(forged("0.26.0"), "vllm/")
    assert contents(build(site, tmp_path / "out")) == contents(forged("0.26.0"))


@pytest.mark.parametrize("version", ["0.17.1", "0.36.0"])
def test_two_builds_and_a_second_forging_give_the_same_bytes(tmp_path, version):
    expected = forged(version).read_bytes()
    assert build(version, tmp_path / "a").read_bytes() == expected
    assert build(forged(version), tmp_path / "b").read_bytes() == expected


def test_an_installed_tree_gives_its_wheels_files(tmp_path):
    site = install_into(tmp_path / "site", wheel("0.26.0"), "uv")
    built = build(site, tmp_path / "out")
    shutil.rmtree(site)
    assert contents(built) == contents(forged("0.26.0"))


def test_an_sdist_gives_its_wheels_code_and_metadata(tmp_path):
    built, expected = build(sdist("0.26.0"), tmp_path), forged("0.26.0")
    # The wheel has more: CUDA kernels that upstream's build copies in.
    differing = contents(built, "vllm/").items() - contents(expected, "vllm/").items()
    assert {name for name, _ in differing} == {"vllm/_version.py"}
    assert manifest(built)["transforms"] == manifest(expected)["transforms"]
    assert dist_info(built, "entry_points.txt") == dist_info(expected, "entry_points.txt")
    assert set(requirements(dist_info(built, "METADATA").encode())) == set(
        requirements(dist_info(expected, "METADATA").encode())
    )


@pytest.mark.parametrize("version", ["0.21.0", "0.26.0", "0.36.0"])
def test_the_patch_gives_the_wheels_files(tmp_path, version):
    patch = tmp_path / "forge.patch"
    patch.write_bytes(forge("diff", "--source", version, text=False).stdout)
    stock, expected = zipfile.ZipFile(wheel(version)), contents(forged(version), "vllm/")
    for tool in (["git", "apply"], ["patch", "-p1", "--input"]):
        root = tmp_path / tool[0]
        stock.extractall(root, [name for name in stock.namelist() if not is_native(name)])
        run(*tool, patch, cwd=root)
        assert files_under(root, "vllm") == expected
        shutil.rmtree(root)

    for hunk in re.split(r"(?m)^@@.*\n", patch.read_text())[1:]:
        old, new = ("".join(re.findall(rf"(?m)^[{s}](?![{s}]{{2}} )(.*)", hunk)) for s in "-+")
        assert re.sub(r"\W", "", old) != re.sub(r"\W", "", new), hunk


def test_audit_lists_what_remains_and_nothing_that_was_fixed():
    kinds = json.loads(forge("audit", "--source", "0.26.0", "--json").stdout)["kinds"]
    sites = [site for found in kinds.values() for site in found]
    assert kinds.pop("torch.compile(dynamic=True)") == []
    assert all(kinds.values())
    for fixed in (
        "empty_cache",
        "batched_count",
        "apply_logit_bias",
        "StagedWriteTensor.apply_write",
    ):
        assert fixed not in str(sites)
    files = contents(forged("0.26.0"))
    lines = [files[site["file"]].splitlines()[site["line"] - 1] for site in sites]
    assert not [line for line in lines if b"forge_" in line]
    assert not [site for site in sites if "hf3fs_connector" in site["file"]]
