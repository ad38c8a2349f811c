"""The page's Dockerfile, carried out instruction by instruction on the mock images."""

import os
import re
from pathlib import Path

import pytest

from tests.support.forging import BOTH, is_forged, plugin_wheel, vllm_wheel
from tests.support.images import make_image, state_of
from tests.support.operating import blocks, clone_forge
from tests.support.wheels import write_files

pytestmark = pytest.mark.skipif(os.getuid() != 0, reason="only root can change the user")


def docker_build(image, user, folder, **arguments):
    """The user that the image ends with. It knows no instruction that would change more."""
    (text,) = blocks("In a Dockerfile", image)
    # The tiny vLLM has sites for these transforms alone.
    text = text.replace("& forge install", f"& forge install {' '.join(BOTH)}")
    for word, rest in re.findall(r"(?m)^([A-Z]+) (.*)", text.replace("\\\n", "")):
        assert word in ("ARG", "FROM", "USER", "COPY", "RUN")
        if word == "ARG":
            arguments.setdefault(*rest.partition("=")[::2])
        elif word == "USER":
            user = re.sub(r"\$\{(\w+)\}", lambda name: arguments[name[1]], rest)
        elif word == "COPY":
            clone_forge(Path(rest.split()[1]))
        elif word == "RUN":
            variables = image.variables() | arguments
            uid = 0 if user == "root" else int(user)
            ran = image.run("/bin/sh", "-c", rest, env=variables, cwd=folder, user=uid)
            assert ran.returncode == 0, ran.stdout + ran.stderr
    return user


def make(tmp_path, kind):
    wheels = tmp_path / "wheels"
    image = make_image(tmp_path / kind, kind).add_pip().add_habana(wheels)
    return image.add(vllm_wheel(wheels), image.platlib).add(plugin_wheel(wheels))


def others(image):
    sites = (image.purelib, image.platlib)
    files = {path: entry for site in sites for path, entry in state_of(site).items()}
    return {path: it for path, it in files.items() if not re.search("vllm|__pycache__", path)}


@pytest.mark.parametrize(("kind", "user"), [("ubuntu", "root"), ("rhel", "2000")])
def test_the_user_the_folder_and_the_entry_point_stay(tmp_path, kind, user):
    image = make(tmp_path, kind)
    assert "No module named" in image.run("python3", "-m", "ensurepip").stderr
    entry = "import importlib.metadata as m; print(m.version('vllm'))"
    scripts = write_files(image.root / "root/scripts", {"entrypoints/entrypoint_main.py": entry})
    before = others(image)

    given = {} if user == "root" else {"BASE_USER": user}
    assert docker_build(image, user, scripts, **given) == user
    assert is_forged(image.platlib)
    assert others(image) == before
    started = image.run("python3", "-m", "entrypoints.entrypoint_main", cwd=scripts)
    assert started.stdout == "0.26.0+gaudi\n"


def test_a_user_that_was_not_named_stops_the_build(tmp_path):
    with pytest.raises(AssertionError, match=r"^Add --build-arg BASE_USER=2000"):
        docker_build(make_image(tmp_path, "rhel"), "2000", "/")
