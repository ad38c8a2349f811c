"""Run a transform on a few small files."""

import re
from textwrap import dedent

from forge import Status, Workspace
from forge.rewrite import engine
from forge.rewrite.context import Main
from forge_transforms.hpu import TARGET

_NOTICE = re.compile(r"# Modified by forge: .*\n")
ALL_APPLIED = {transform.id: Status.APPLIED for transform in TARGET.distribution.transforms}


def tidy(code):
    return dedent(code).removeprefix("\n")


def workspace(files):
    sources = {
        p: code if isinstance(code, bytes) else tidy(code).encode() for p, code in files.items()
    }
    return Workspace(sources, TARGET.runtime_package)


def apply(transform, files, statuses=ALL_APPLIED, main_files=None):
    """The outcome, and the text of each changed file without its notice."""
    main = Main(statuses, workspace(main_files or {}))
    outcomes, changes = engine.rewrite(workspace(files), [transform], main)
    texts = {path: _NOTICE.sub("", data.decode(), count=1) for path, data in changes.items()}
    return outcomes[transform.id], texts


def assert_rewrites(transform, path, before, after, others=None):
    outcome, texts = apply(transform, {**(others or {}), path: before})
    assert outcome.status is Status.APPLIED, outcome.drift
    assert texts[path] == tidy(after)


def assert_unchanged(transform, path, code, others=None):
    """`others` holds a real site, so that the transform has something to do."""
    outcome, texts = apply(transform, {**(others or {}), path: code})
    assert outcome.status is not Status.DRIFTED, outcome.drift
    assert path not in texts
    return outcome


def assert_drifts(transform, files, expected):
    outcome, _ = apply(transform, files)
    assert outcome.status is Status.DRIFTED
    assert any(expected in drift.expected for drift in outcome.drift), outcome.drift


def edited(transform, files, path):
    """One file with the transform's edits, even if other files that it needs are missing."""
    space = workspace(files)
    outcome = engine.run(transform, space, Main(ALL_APPLIED))
    assert path in outcome.edits, outcome.drift
    data = engine.edited(space, path, [outcome])
    return _NOTICE.sub("", data.decode(), count=1)
