"""A small vLLM made of the transforms' own examples. It gives the README's picture.

python -m tests.support.showcase docs/review.png
"""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from forge_transforms.hpu import TARGET
from tests.support.trees import tidy
from tests.support.wheels import FILES, SITE, forge, make_wheel

SHOWN = ["batched-count", "cuda-streams", "empty-cache", "lora-subclass"]
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


def write_page(folder, extra_files=None):
    examples = [TARGET.transform(id).example for id in SHOWN]
    files = FILES | {example.path: tidy(example.before).encode() for example in examples}
    del files[SITE]
    source, page = make_wheel(folder, files | (extra_files or {})), folder / "review.html"
    result = forge("diff", "--source", source, "--html", page, *(f"--only={id}" for id in SHOWN))
    assert (result.exit_code, result.stdout) == (0, ""), result.output
    return page


@contextmanager
def offline_tab(**options):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(offline=True, viewport={"width": 1400, "height": 860}, **options)
        browser.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, offline_tab() as tab:
        tab.goto(write_page(Path(scratch)).as_uri())
        tab.screenshot(path=sys.argv[1])
