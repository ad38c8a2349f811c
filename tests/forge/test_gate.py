"""No broken wheel gets out, whatever a transform writes."""

import pytest

from forge import Transform
from tests.support.trees import custom, edited, fingerprint, together

PATH = "vllm/a.py"
CODE = """
    import os
    LIMIT = 3

    class Pool:
        size: int
        def __init__(self):
            self.free, self.used = [], []
        def take(self, count, strict=False):
            return os.sep

    def old():
        return LIMIT + unknown_before
"""
FILES = {PATH: CODE, "vllm/b.py": "from .a import Pool as Base\nclass Big(Base): ...\n"}


def drift_of(edit, files=FILES):
    return together(files, custom(edit))[0]


def inserting(code):
    return lambda file: file.insert_first(file.function("Pool.take"), code)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (inserting("print(count, LIMIT)"), ""),
        (inserting("print(typo)"), "a.py:9 typo to be defined"),
        (inserting("print(later)\nlater = 1"), "later to be defined"),
        (inserting("from vllm.b import Big, Small"), "vllm.b.Small to exist"),
        (inserting("from vllm.b.Big import take"), "vllm.b.Big.take to exist"),
        (inserting("if count:\n    import vllm.gone"), "vllm.gone to exist"),
        (lambda file: file.imported("math"), "a site; none"),
        (inserting("import elsewhere.anything"), ""),
        (inserting("$memory.release_cache()"), ""),
        (inserting("$memory.release_cache(count)"), "too many positional arguments"),
        (inserting("$memory.release_all()"), "a helper vllm._forge.memory.release_all"),
        (inserting("$streams.cuda.wait_for()"), "a call that fits"),
        (inserting("$streams.cuda.wait_for(count)"), ""),
        (lambda file: file.decorate(file.function("old"), "$loaders.rebind"), "a call that fits"),
        (lambda file: file.insert_first(file.function("old"), file.runtime("none")), "to exist"),
        (lambda file: file.remove(file.tree.body[1]), "a.py:12 LIMIT to be defined"),
        (lambda file: file.move_imports({"os": None}), "os to be defined"),
        (lambda file: file.remove(file.tree.body[2]), "which vllm/b.py uses"),
        (lambda file: file.remove(file.function("old")), ""),
    ],
)
def test_names_and_calls_of_helpers(edit, expected):
    drift = drift_of(edit)
    assert expected in drift
    assert bool(drift) == bool(expected), drift


def test_a_log_line_goes_with_the_variable_that_it_shows():
    def edit(file):
        file.one("$_ = 1", file.function("f")).remove()
        file.remove_unused_imports()

    code = "def f(kept):\n    gone = 1\n    logger.info('%s', gone)\n    logger.info('%s', kept)\n"
    text = edited(custom(edit), {PATH: code}, PATH)
    assert text == "def f(kept):\n    logger.info('%s', kept)\n"


@pytest.mark.parametrize(
    ("need", "is_met"),
    [
        *((need, True) for need in ("Big.size", "Big.used", "Big.take(self, count, ...)", "Base")),
        *((need, False) for need in ("Big.spare", "Big.take(self, count)", "Big.size(a)", "Gone")),
    ],
)
def test_what_the_new_code_reads_must_be_there(need, is_met):
    def rewrite(context):
        context.needs("vllm.b", need)
        inserting("pass")(context.file(PATH))

    drift, _ = together(FILES, Transform(id="t", summary="", files=(PATH,), rewrite=rewrite))
    assert (f"vllm.b.{need}, which the new code reads" in drift) != is_met


@pytest.mark.parametrize(
    ("line", "is_known"),
    [
        ("subject()", True),
        ("x: subject = 'subject is a word'  # subject", True),
        ("logger.info('%s', subject)", True),
        ("logger.info('%s', other.subject())", False),
        ("__all__ = ['subject']", True),
        ("x = subject", False),
        ("from m import subject as other; x = other", False),
        ("getattr(x, 'subject')", False),
        ("x.subject = 1", False),
    ],
)
def test_each_mention_of_the_subject_is_accounted_for(line, is_known):
    def rewrite(context):
        for call in context.file(PATH).find("subject()"):
            call.replace("print()")
        context.account_for("subject")

    transform = Transform(id="t", summary="", files=(PATH,), rewrite=rewrite)
    assert (together({PATH: f"subject()\n{line}\n"}, transform)[0] == "") == is_known


KERNEL = """import numpy as np
def f(rows, limit=1):
    assert limit > 0
    total = np.sum([row * 2 for row in rows], axis=0, keepdims=True)
    if not total:
        raise ValueError("none")
    return sum(row for row in total)
"""


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("total =", "total: int =", True),
        ("(rows, limit=1):", "(rows: list, limit: int = 1) -> int:\n    'Doc.'", True),
        ("> 0", "> 0, f'{limit}'", True),
        ("total", "result", True),
        ("row", "line", True),
        ("np", "numpy", True),
        ('"none"', "f'{len(rows)} rows'", True),
        ("    return", "    logger.debug('%s', len(total))\n    return", True),
        ("    return", "    logger.debug('%s', describe(rows.first()))\n    return", True),
        ("    return", "    for it in rows: logger.debug('%s', it)\n    return", True),
        ("    return", "    else: logger.debug('some')\n    return", True),
        ("sum(row for row in total)", "sum([row for row in total])", True),
        ("axis=0, keepdims=True", "keepdims=True, axis=0", True),
        ("def f", "@cached\ndef f", True),
        ("limit=1", "limit=2", False),
        ("(rows, limit=1)", "(limit, rows=1)", False),
        ("> 0", ">= 0", False),
        ("* 2", "* 2.0", False),
        ("import numpy", "import cupy", False),
        ("in total", "in rows", False),
        ("ValueError", "KeyError", False),
        ('"none"', '"none", code=1', False),
        ("    return", "    logger.debug('%s', rows.pop())\n    return", False),
        ("    return", "    logger.debug('%s', total.add_(1))\n    return", False),
        ("    return", "    import a_fix\n    return", False),
    ],
)
def test_a_fingerprint_pins_meaning_and_ignores_the_rest(old, new, is_same):
    assert old in KERNEL
    assert (fingerprint(KERNEL.replace(old, new), "f") == fingerprint(KERNEL, "f")) == is_same
