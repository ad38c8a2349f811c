import pytest

from tests.support.trees import custom, edited

PATH = "vllm/p/a.py"


def after(edit, code):
    return edited(custom(edit, path=PATH), {PATH: code}, PATH)


@pytest.mark.parametrize(
    ("moves", "before", "expected"),
    [
        ({"m.a": "n.a"}, "from m import a, b\n", "from m import b\nfrom n import a\n"),
        (
            {"m.a": "n.c"},
            "def f():\n  from m import a as z\n",
            "def f():\n  from n import c as z\n",
        ),
        ({"m": "n.o"}, "from m.k import a\nimport mm\n", "from n.o.k import a\nimport mm\n"),
        ({"m.a": None}, "from m import (\n    a,\n    b,\n)\n", "from m import (\n    b,\n)\n"),
        ({"m.a": None}, "if x:\n    from m import a\n", "if x:\n    pass\n"),
        ({"vllm.p.q": "vllm.r"}, "from .q import a\n", "from vllm.r import a\n"),
        ({"m": "n"}, "import m\nm.f()\n", "import n as m\nm.f()\n"),
        ({"m.k": "m.l"}, "import m.k\nm.k.f()\n", "import m.l\nm.l.f()\n"),
        ({"m.k": "n.l"}, "import m.k as k\nk.f()\n", "from n import l as k\nk.f()\n"),
        ({"m.k.f": "n.g"}, "from m import k\nk.f()\n", "from m import k\nfrom n import g\ng()\n"),
    ],
)
def test_moves(moves, before, expected):
    assert after(lambda file: file.move_imports(moves), before) == expected


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("old\n", "from math import inf\ninf\n"),
        ("from math import inf as big\nold\n", "from math import inf as big\nbig\n"),
        ("def f(inf): old\n", "from math import inf as inf_\ndef f(inf): inf_\n"),
        ("old\nfrom math import inf\n", "from math import inf\ninf\nfrom math import inf\n"),
        ("inf = old\n", "from math import inf as inf_\ninf = inf_\n"),
        (
            "from math import inf\ndef f(inf): old\n",
            "from math import inf\nfrom math import inf as inf_\ndef f(inf): inf_\n",
        ),
    ],
)
def test_asking_for_a_name(before, expected):
    def edit(file):
        file.replace(file.uses("old")[0], "$it", it=file.imported("math.inf"))

    assert after(edit, before) == expected
