"""The operator's page, as commands for a mock image."""

import re
import shutil

from tests.support.releases import ROOT


def blocks(heading, image):
    """The code under a heading, with its absolute paths led into the image."""
    page = (ROOT / "docs/operating.md").read_text()
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    section = re.sub(r"(?<=\s)/(?=opt/|usr/|tmp/)", f"{image.root}/", section)
    return re.findall(r"(?s)```\w+\n(.*?)```", section)


def clone_forge(folder):
    for name in ("forge", "transforms"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)


def shell(image, script, **options):
    ran = image.run("sh", "-ec", script, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout
