"""What a build prints."""

from dataclasses import replace

import click
import pytest

from forge.cli.planning import Choice, plan_for
from forge.report import html, summary
from forge.rewrite.outcome import Left, Outcome, Status
from forge_transforms.hpu import TARGET
from tests.support.wheels import ONLY, SITE, forge


@pytest.fixture
def plan(wheel):
    return plan_for(TARGET, str(wheel), Choice(only=("empty-cache",)))


def test_the_lists_are_behind_verbose(wheel, out):
    short, long = (
        forge("build", "--source", wheel, "--out", out, *ONLY, *options).stdout
        for options in ((), ("--verbose",))
    )
    for words in ("vllm/vllm-rs", "torch==2.11.0"):
        assert (words in short, words in long) == (False, True)
    wrote = f"Wrote {out}/vllm-0.26.0+gaudi-py3-none-any.whl"
    for words in ("empty-cache", "Dropped 2 files", "logit_bias, min_tokens", "--plugin", wrote):
        assert words in short
        assert words in long
    assert "empty-cache applied 1 site in 1 file" in " ".join(long.split())
    assert "--verbose" in short
    assert len(short.splitlines()) <= 24
    assert "\x1b" not in short + long


@pytest.mark.parametrize("number", [1, 9, 10, 200])
def test_it_fits_a_screen_however_many_transforms_there_are(plan, number):
    plan.main.outcomes = [
        Outcome(
            f"transform-number-{index}",
            Status.APPLIED if index % 3 else Status.NOT_NEEDED,
            evidence="long evidence " * 20,
            left=[Left(SITE, 1, "a reason", f"feature {index}")],
            refused={f"optional feature {index}": "a reason"},
        )
        for index in range(number)
    ]
    lines = summary.overview(plan, verbose=False)
    assert len(lines) <= 24 - 5  # a build adds the wheel's path and the install commands
    assert max(len(click.unstyle(line)) for line in lines) <= 100
    assert f"transform-number-{number - 1} " in "\n".join(summary.overview(plan, verbose=True))


def test_a_left_site_names_its_feature(plan):
    left = [Left(SITE, line, "it has no equivalent", "offloading <all>") for line in (4, 5)]
    plan.main.outcomes = [replace(o, left=left) for o in plan.outcomes if o.id == "empty-cache"]
    for lines in (summary.overview(plan, verbose=False), summary.statuses(plan)):
        assert "Left as found: 2 sites. Feature: offloading <all>" in lines
    assert f"  {SITE}:4 (offloading <all>): it has no equivalent" in summary.overview(plan, True)
    assert f"<td>{SITE}:4</td><td>offloading &lt;all&gt;</td>" in html.page(plan)
