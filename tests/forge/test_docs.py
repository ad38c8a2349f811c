import re

import pytest

import forge
from forge.cli import main
from forge_transforms.hpu import TARGET
from forge_transforms.hpu.rules import releases
from tests.support.releases import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCES = {"verify": "verify.md", "install": "install.md", "restore": "install.md"}


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_the_list_of_transforms_is_the_codes():
    listed = re.findall(r"(?m)^\| `([\w-]+)` \| (vllm\S*) \| (.*) \|$", page("transforms.md"))
    assert listed == [
        (transform.id, distribution.name, transform.summary)
        for distribution in (TARGET.distribution, TARGET.companion)
        for transform in distribution.transforms
    ]


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_option_is_in_the_reference(name):
    flags = [flag for option in main.get_command(None, name).params for flag in option.opts]
    reference = page(REFERENCES.get(name, "commands.md"))
    assert [flag for flag in flags if flag[0] == "-" and f"`{flag}" not in reference] == []


def test_the_releases_are_those_of_the_table():
    def columns(name, first):
        return re.findall(r"0\.\d+\.\d+", re.search(rf"(?m)^\| {first} +\| 0.*", page(name))[0])

    assert columns("releases.md", "feature") == [releases.DEFAULT, *releases.PORTED]
    assert columns("transforms.md", "transform") == releases.PINNED
    for text in (page("../README.md"), page("limits.md")):
        assert f"release from {releases.OLDEST} to {releases.NEWEST} builds" in text


def test_every_public_name_is_in_the_guide():
    assert [name for name in forge.__all__ if name not in page("extending.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text()):
        linked = path.parent / file if file else path
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
