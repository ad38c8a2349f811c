import json
import shlex

import pytest

from tests.support.wheels import (
    ONLY,
    assert_refused,
    forge,
    make_site,
    make_wheel,
    members,
    write_files,
)


def install_torch(prefix, version):
    make_site(prefix, members({}, "torch", version, requires=[]))


def commands(source, out):
    result = forge("build", "--source", source, "--out", out, "--json", *ONLY)
    return [shlex.split(line) for line in json.loads(result.stdout)["install"]], result.stderr


def test_the_environments_torch_is_pinned(wheel, tmp_path):
    install_torch(tmp_path / "active", "2.11.0a0+git1234")
    out = tmp_path / "my $(wheels)"
    (first, second), warnings = commands(wheel, out)
    built = str(out / "vllm-0.26.0+gaudi-py3-none-any.whl")
    assert first == ["pip", "install", "-c", str(out / "constraints.txt"), built]
    assert second == ["pip", "install", "--force-reinstall", "--no-deps", built]
    assert (out / "constraints.txt").read_text() == "torch==2.11.0a0+git1234\n"
    assert warnings == ""


def test_a_source_environment_counts_before_the_active_one(tmp_path, out):
    install_torch(tmp_path / "active", "2.13.0")
    install_torch(tmp_path / "image", "2.11.0a0+git1234")
    commands(make_site(tmp_path / "image") / "vllm", out)
    assert (out / "constraints.txt").read_text() == "torch==2.11.0a0+git1234\n"


@pytest.mark.parametrize("named", ["", "local", "local/lib/{}", "local/lib64/{}"])
@pytest.mark.parametrize("vllm_in", ["lib", "lib64"])
def test_lib_and_lib64_are_one_environment(tmp_path, out, named, vllm_in):
    site = "python3.12/site-packages"
    plugin = members({"vllm_gaudi/__init__.py": b""}, "vllm_gaudi", requires=[])
    torch = members({}, "torch", "2.11.0a0+git1234", requires=[])
    for library, entries in [(vllm_in, members()), ("lib", plugin), ("lib64", torch)]:
        write_files(tmp_path / "usr/local" / library / site, entries)
    # RHEL's own Python lies beside it.
    write_files(tmp_path / "usr/local/lib64/python3.9/site-packages", members({}, "torch", "1.0"))
    folder = tmp_path / "usr" / named.format(site)
    result = forge("build", "--source", folder, "--plugin", folder, "--out", out, *ONLY)
    assert (result.exit_code, result.stderr) == (0, "")
    assert len(list(out.glob("*.whl"))) == 2
    assert (out / "constraints.txt").read_text() == "torch==2.11.0a0+git1234\n"


def test_a_prefix_with_vllm_in_two_pythons_is_no_guess(tmp_path, out):
    prefix = tmp_path / "active"
    old = make_site(prefix, members(version="0.24.0"), "python3.10")
    new = make_site(prefix)
    for source in ((), ("--source", prefix)):
        assert_refused(forge("check", *source), "several Pythons", str(old), str(new))
    assert commands(old, out)[0][0][-1].endswith("vllm-0.24.0+gaudi-py3-none-any.whl")


def test_no_torch_is_a_warning(wheel, out):
    assert "pip would fetch CUDA's" in commands(wheel, out)[1]


def test_a_torch_that_a_requirement_rejects_gets_another_way(tmp_path, out):
    install_torch(tmp_path / "active", "2.10.0a0+git1234")
    source = make_wheel(tmp_path, requires=["regex", "compressed-tensors==0.17.0"])
    (first, second, _), warnings = commands(source, out)
    assert first[-2:] == ["-r", str(out / "requirements.txt")]
    assert second == ["pip", "install", "--no-deps", "compressed-tensors==0.17.0"]
    assert (out / "requirements.txt").read_text().split() == ["regex", "loguru", "psutil"]
    assert "rejects the installed 2.10.0a0+git1234" in warnings
