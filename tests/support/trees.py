"""Run a transform on a few small files."""

import re
from textwrap import dedent

from forge import Status, Transform, gate
from forge.rewrite import engine, meaning
from forge.rewrite.context import Main
from forge.rewrite.pruning import pruned
from forge_transforms.hpu import TARGET

_NOTICE = re.compile(r"# Modified by forge: .*\n")
ALL_APPLIED = {transform.id: Status.APPLIED for transform in TARGET.distribution.transforms}


def tidy(code):
    return dedent(code).removeprefix("\n")


def workspace(files):
    return TARGET.workspace(
        {p: code if isinstance(code, bytes) else tidy(code).encode() for p, code in files.items()}
    )


def rewritten(space, transforms, main=None, applied_before=(), gated=False):
    """The outcomes and the changed files. Small trees lack much of what the gate asks for."""
    main = main or Main(ALL_APPLIED)
    outcomes, changes = engine.rewrite(space, transforms, main)
    faults = gate.check(space, changes, transforms, outcomes, main) if gated else []
    for transform in transforms:
        engine.settle(outcomes[transform.id], transform, applied_before, faults)
    return outcomes, changes


def texts_of(changes):
    return {path: _NOTICE.sub("", data.decode(), count=1) for path, data in changes.items()}


def apply(transform, files, statuses=ALL_APPLIED, main_files=None):
    """The outcome, and the text of each changed file without its notice."""
    main = Main(statuses, workspace(main_files or {}))
    outcomes, changes = rewritten(workspace(files), [transform], main)
    return outcomes[transform.id], texts_of(changes)


def custom(edit, id="test", path="vllm/a.py", **fields):
    """A transform that calls `edit` with one file."""
    return Transform(
        id=id, summary="", files=(path,), rewrite=lambda c: edit(c.file(path)), **fields
    )


def together(files, *transforms):
    """Through the gate: the drift as one text, and the changed files."""
    outcomes, changes = rewritten(workspace(files), transforms, gated=True)
    drift = [
        f"{o.id}: {d.file}:{d.line} {d.expected}; {d.found}"
        for o in outcomes.values()
        for d in o.drift
    ]
    return "\n".join(drift), texts_of(changes)


def fingerprint(code, name, path="vllm/a.py"):
    file = workspace({path: code}).parse(path)
    return meaning.fingerprint(file, file.function(name))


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


def edited(transform, files, path, main_files=None):
    """One file with the transform's edits, even if other files that it needs are missing."""
    outcome = engine.run(
        transform, workspace(files), Main(ALL_APPLIED, workspace(main_files or {}))
    )
    assert path in outcome.changed, outcome.drift
    return after(outcome.drafts[path], path)


def after(draft, path):
    runtime = workspace({}).runtime
    last = pruned(path, draft.after, draft.erased, runtime) if draft.prunes else draft
    return last.after.decode()
