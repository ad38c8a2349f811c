"""Run a transform over the outline of a plugin, as it is or changed."""

from forge import Status
from forge_transforms.hpu.recipes import RUNNER
from forge_transforms.hpu.rules.tags import NEW_IN_THE_TAG
from tests.support.porting import EARLIER, LATER, port
from tests.support.toy_outline import FILES
from tests.support.trees import tidy


def run(transform, old="", new="", vllm=None, files=None):
    """The outcome and the changed files, over the outline with `old` replaced.

    Unless it is given, the vLLM is the later one for a port.
    """
    plugin = {path: tidy(code) for path, code in (FILES | (files or {})).items()}
    assert any(old in code for code in plugin.values())
    vllm = vllm or (LATER if transform.id.startswith("port-") else EARLIER)
    return port(transform, {path: code.replace(old, new) for path, code in plugin.items()}, vllm)


def forged(transform, place=RUNNER, **options):
    outcome, texts = run(transform, **options)
    assert outcome.status is Status.APPLIED, outcome.drift
    return texts[place.path]


def on_an_older_tag(transform):
    """Its status."""
    plugin = {path: tidy(code) for path, code in FILES.items() if path != NEW_IN_THE_TAG}
    return port(transform, plugin, EARLIER)[0].status


def assert_drifts(transform, old, new, expected):
    outcome, _ = run(transform, old, new)
    assert any(expected in drift.expected for drift in outcome.drift), outcome.drift


def runner_with(behaviour, stock=object, **attributes):
    """A behaviour in front of a stand-in for Intel's class, as the build puts it."""
    runner = object.__new__(type("ForgedRunner", (behaviour, stock), {}))
    vars(runner).update(attributes)
    return runner


def executed(text, **names):
    """What a forged file of the outline defines."""
    exec(text, names)
    return names
