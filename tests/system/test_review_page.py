import pytest

from forge_transforms.hpu import TARGET
from tests.support.showcase import offline_tab, write_page

MARKUP = "</script></td><img src=x onerror='document.title=1'> &amp; <!--"
LINE = f'x = "{MARKUP}"  # {MARKUP}'
FILES = {
    "vllm/<b>&.py": f"import torch\ntorch.cuda.empty_cache(); {LINE}\n".encode(),
    "vllm/<img src=y>.so": b"",
}


@pytest.fixture(scope="module")
def requests():
    return []


@pytest.fixture(scope="module")
def tab(tmp_path_factory, requests):
    page = write_page(tmp_path_factory.mktemp("page"), FILES)
    with offline_tab() as tab:
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(page.as_uri())
        yield tab


def test_it_loads_nothing(tab, requests):
    assert requests == [tab.url]


def test_source_text_stays_text(tab):
    assert tab.locator("script, img, b").count() == 0
    assert tab.locator("td.code", has_text=LINE).count() == 2
    assert tab.locator("summary", has_text="vllm/<b>&.py").count() == 1
    assert "vllm/<img src=y>.so" in tab.inner_text("#dropped")


def test_changes_are_side_by_side_and_highlighted_under_their_reason(tab):
    section = tab.locator("#empty-cache")
    assert TARGET.transform("empty-cache").why.replace("`", "") in section.inner_text()
    old = section.locator("td.code.removed", has_text="torch.accelerator.empty_cache()")
    new = old.locator("xpath=following-sibling::td[2]")
    assert new.inner_text() == "    forge_memory.release_cache()"
    assert old.bounding_box()["y"] == new.bounding_box()["y"]
    assert old.bounding_box()["x"] < new.bounding_box()["x"]

    def style(cell, name):
        return cell.evaluate(f"cell => getComputedStyle(cell).{name}")

    assert style(old, "backgroundColor") != style(new, "backgroundColor")
    assert style(section.locator("i.k").first, "color") != style(new, "color")


def test_navigation_reaches_the_requirements(tab):
    tab.click("nav >> text=Requirements")
    box = tab.locator("#requirements", has_text="torch==2.11.0").bounding_box()
    assert 0 <= box["y"] < tab.viewport_size["height"]


def test_nothing_overflows_a_narrow_window(tab):
    tab.set_viewport_size({"width": 420, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 420
