"""The pairing check: features, the fields of messages, hints, and what is refused or unproven."""

import json
from dataclasses import replace
from textwrap import dedent

import click
import pytest

from forge import Companion, Distribution, Target, Transform, Verdict
from forge.plan import make_plan
from forge.report import html, pairing, summary
from forge.report.data import plan_as_dict
from forge.sources import read_path
from tests.support.wheels import ONLY, forge, make_wheel

MESSAGES = """
from dataclasses import dataclass

class Spec:
    size: int
class Window(Spec):
    width: int
class Loose(Foreign): ...

@dataclass
class Item:
    id: str
    tokens: list[int]

@dataclass
class Step:
    items: list[Item]
    by_id: "dict[str, Item] | None"
    first: Item | None
    spec: Spec
    share: float | None
    def __post_init__(self):
        self.total = 0
    def split(self, parts): ...
"""
VLLM = {
    "vllm/__init__.py": "",
    "vllm/messages.py": MESSAGES,
    "vllm/tools.py": "LIMIT = 1\ndef make_layer_factory(): ...\n",
    "vllm/new/home.py": "def moved(): ...\ndef too(): ...\ndef twice(): ...\n",
    "vllm/other.py": "class twice: ...\nclass Batch:\n    priority: int\n"
    "class Registry:\n    def look_up(self, name): ...\ndef registry() -> Registry: ...\n",
}
IMPORTS = """
from copy import deepcopy
from typing import Optional
from vllm.messages import Item, Step
"""
COMPANION = Companion(
    name="vllm-gaudi",
    package="vllm_gaudi",
    transforms=(),
    brings="everything",
    features={"drafts": ("vllm_gaudi.drafts*",)},
    messages={
        "vllm.messages.Step": ("step",),
        "vllm.former_home.Item": (),
        "vllm.messages.Spec": (),
        "vllm.messages.Loose": (),
        "vllm.messages.Unborn": ("unborn",),
    },
    proven={"0.26.0": ("0.26.0", "0.28.0")},
)


def declare(context):
    context.refuse("drafts", "They need <deleted> code.")
    context.supplies("vllm.messages.Step", "resumed")
    context.add("vllm_gaudi/port.py", "PORTED = True\n")


PORT = Transform(id="port", summary="Port", files=("vllm_gaudi/*",), rewrite=declare)
TARGET = Target(
    name="toy",
    label="toy",
    default_release="0.26.0",
    distribution=Distribution(name="vllm", package="vllm", transforms=()),
    companion=replace(COMPANION, transforms=(PORT,)),
)


def wheels(folder, modules, version="0.26.0"):
    files = {f"vllm_gaudi/{name}.py": dedent(code).encode() for name, code in modules.items()}
    entry = b"[g]\nhpu = vllm_gaudi:register\n"
    files = {"vllm_gaudi/__init__.py": b"", **files}
    return (
        make_wheel(folder, {p: code.encode() for p, code in VLLM.items()}, version=version),
        make_wheel(folder, files, name="vllm_gaudi", requires=[], entry_points=entry),
    )


@pytest.fixture
def plan(tmp_path):
    def plan(*selected, version="0.26.0", **modules):
        main, plugin = wheels(tmp_path, modules, version)
        trees = read_path(main, TARGET.distribution), read_path(plugin, COMPANION)
        return make_plan(TARGET, *trees, selected, "toy")

    return plan


def text(lines):
    return " ".join(click.unstyle(" ".join(lines)).split())


def found(plan):
    return [(m.missing.removeprefix("vllm."), m.is_fatal) for m in plan.mismatches]


@pytest.mark.parametrize(
    ("code", "owner"),
    [
        ("def f(s: Step): s.gone", "Step"),
        ("def f(s: 'Step | None'): s.gone", "Step"),
        ("def f(s: Optional[Step]): getattr(s, 'gone', ())", "Step"),
        ("def f(step): step.gone", "Step"),
        ("def f(self): self.runner.step.gone", "Step"),
        ("def f():\n step = current_step()\n step.gone", "Step"),
        ("def f(step):\n s = deepcopy(step)\n if s.total:\n  print(s.gone)", "Step"),
        ("def f(step): step.first.gone", "Item"),
        ("def f(step): step.items[1:][0].gone", "Item"),
        ("def f(step): step.by_id.get('a').gone", "Item"),
        ("def f(step): getattr(step, 'first', None).gone", "Item"),
        ("def f(step):\n for i in step.items:\n  i.gone", "Item"),
        ("def f(step):\n for n, (i, _) in enumerate(zip(step.items, x)):\n  i.gone", "Item"),
        ("def f(step): {k: i.gone for k, i in step.by_id.items()}", "Item"),
        ("def f(step): [i for i in step.by_id.values()][0].gone", "Item"),
        ("def f(step): (i := step.first) and i.gone", "Item"),
        ("def f(step):\n i = step.first\n def g(): i.gone", "Item"),
        ("class R:\n def f(self, step): self.i = step.first\n def g(self): self.i.gone", "Item"),
        ("def f():\n i = Item('a', [])\n i.gone", "Item"),
        ("def f(step): step.spec.gone", "Spec"),
        ("if TYPE_CHECKING: from vllm.typo import Step\ndef f(step: 'Step'): step.gone", "Step"),
        ("def f(step): step.gone  # type: ignore", "Step"),
        ("def f(step): getattr(\n step,\n 'gone',\n)", "Step"),
    ],
)
def test_a_field_that_is_gone_is_found(plan, code, owner):
    result = plan(core=IMPORTS + code)
    assert found(result) == [(f"messages.{owner}.gone", True)]


@pytest.mark.parametrize(
    "code",
    [
        "def f(step): step.items, step.total, step.split(2), step.__dict__, step.first.id.upper()",
        "def f(step): step.spec.width",
        "def f(step): getattr(step.first, 'id'), getattr(step, 'not a name', 0)",
        "from vllm.other import Batch\ndef f(b: Batch): getattr(b, 'optional', None)",
        "from vllm.other import Batch\ndef f(b: Batch):\n b.ours = 1\n print(x.ours)",
        "def f(step: int): step.real",
        "def f(step):\n step = other()\n step.real",
        "def f():\n for step in range(3):\n  step.real",
        "def f(step):\n for key in step.by_id:\n  key.upper()",
        "def f(step):\n i = step.first\ndef g(i): i.real",
        "def f(step):\n [i for i in step.items]\n i.real",
        "def f(step): hasattr(step, 'later') and step.later",
        "def f(step): isinstance(step, Ours) and step.ours",
        "class Step: ...\ndef f(s: Step): s.ours",
        "def f(loose: 'Loose', unborn): loose.inherited, unborn.anything",
    ],
)
def test_no_false_alarm_about_a_field(plan, code):
    assert found(plan(core=code)) == []


def test_what_a_missing_field_does_is_told(plan):
    result = plan(core="def f(step):\n getattr(step, 'a', 0)\n step.b = 1\n step.split()")
    assert [(m.line, m.is_fatal) for m in result.mismatches] == [(2, True), (3, True), (4, True)]
    for words in ("default of getattr hides", "setting it has no effect", "parameter `parts`"):
        assert words in text(summary.problems(result))


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("def f(): registry().dummy_inputs()", "Registry.dummy_inputs"),
        ("def f(): registry().look_up()", "Registry.look_up"),
        ("class Ours(Registry):\n def f(self): self.gone", "Registry.gone"),
        ("Registry.gone = print", "Registry.gone"),
    ],
)
def test_an_object_of_any_class_is_checked(plan, code, name):
    result = plan(core=f"from vllm.other import Registry, registry\n{code}")
    assert found(result) == [(f"other.{name}", True)]


def test_a_field_that_may_now_be_none_is_not_computed_with(plan):
    assert found(plan(core="def f(step): 100 * step.share")) == [("messages.Step.share", True)]
    assert found(plan(core="def f(step): step.share and 100 * step.share")) == []


def test_a_known_misfit_holds_only_for_its_form(plan, monkeypatch):
    code = "def f(step): step.split(1, 2)"
    (misfit,) = plan(core=code).mismatches

    def with_verdict(verdict, *selected, code=code):
        known = {misfit.key: {misfit.form: verdict}}
        monkeypatch.setitem(vars(TARGET.companion), "known_misfits", known)
        return plan(*selected, core=code).is_sound

    harmless = Verdict(harmless="Nothing calls f.")
    assert with_verdict(harmless, code=f"\n\n{code}  # moved")
    assert not with_verdict(Verdict(harmless=""))
    assert not with_verdict(harmless, code=code.replace("1, 2", "1, 2, 3"))
    assert not with_verdict(harmless, code=code.replace("def f", "def g"))
    assert with_verdict(Verdict(refused="drafts"), "port")
    assert not with_verdict(Verdict(refused="drafts"))
    monkeypatch.setitem(VLLM, "vllm/messages.py", MESSAGES.replace("parts", "size"))
    assert not with_verdict(harmless)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def f():\n import vllm.gone", [("gone", True)]),
        ("if x:\n import vllm.gone", [("gone", True)]),
        ("def register():\n import vllm.gone", [("gone", True)]),
        ("if TYPE_CHECKING:\n import vllm.gone", []),
        ("def f():\n try: import vllm.gone\n except (OSError, ImportError): pass", []),
        ("with suppress(ImportError): import vllm.gone", []),
        ("try: import vllm.gone\nexcept ImportError: raise Stop", [("gone", True)]),
        ("try:\n def f(): import vllm.gone\nexcept ImportError: pass", [("gone", True)]),
        ("try: import vllm.tools\nexcept ImportError: import vllm.old", []),
        ("try: import vllm.gone\nexcept ImportError: import vllm.old", [("old", True)]),
        ("import vllm.tools as t\nt.LIMIT, t.__file__, getattr(t, 'gone', 0)", []),
        ("import vllm.tools as t\ndef f(): t.gone()", [("tools.gone", True)]),
        ("import vllm.tools\nvllm.tools.gone = 1", [("tools.gone", True)]),
        ("from vllm import tools\nif hasattr(tools, 'gone'): tools.gone", []),
        ("from vllm import tools\ndef f(tools): tools.gone", []),
    ],
)
def test_imports_and_the_attributes_of_modules(plan, code, expected):
    assert found(plan(__init__=code)) == expected


@pytest.mark.parametrize(
    ("code", "is_loaded", "selected", "is_fatal"),
    [
        ("import vllm.gone", False, (), True),
        ("import vllm.gone", True, (), True),
        ("def f(step): step.gone", True, (), True),
        ("def f(step): step.gone", True, ("port",), False),
        ("import vllm.gone", False, ("port",), False),
        ("import vllm.gone", True, ("port",), True),
    ],
)
def test_a_break_in_an_optional_feature(plan, code, is_loaded, selected, is_fatal):
    result = plan(*selected, __init__="from . import drafts" * is_loaded, drafts=code)
    assert result.is_sound != is_fatal
    assert ("1 break in drafts" in text(summary.problems(result))) == is_fatal


def test_what_is_supplied_is_no_break(plan):
    code = "def f(step): step.resumed"
    assert found(plan(core=code)) == [("messages.Step.resumed", True)]
    assert found(plan("port", core=code)) == []


def test_the_reports_list_what_is_refused(plan):
    result = plan("port", drafts="import vllm.gone\nfrom vllm.tools import moved")
    short, long = (text(summary.overview(result, verbose)) for verbose in (False, True))
    assert "Refused at start, with 2 breaks: drafts." in short
    for words in ("They need", "vllm.gone (vllm_gaudi/drafts.py:1)", "moved is in vllm.new.home"):
        assert (words in short, words in long) == (False, True)
    assert "<td>drafts</td><td>They need &lt;deleted&gt; code.</td><td>2</td>" in html.page(result)
    data = plan_as_dict(result)
    assert data["refused"] == {"drafts": "They need <deleted> code."}
    assert {"feature": "drafts", "refused": True}.items() <= data["mismatches"][0].items()


@pytest.mark.parametrize(
    ("code", "hint"),
    [
        ("from vllm.tools import moved", "moved is in vllm.new.home"),
        ("from vllm.old import moved, too", "vllm.new.home has what is imported from it"),
        ("from vllm.old import moved, too, lost", "moved, too are in vllm.new.home"),
        ("import vllm.old.home", "there is a module vllm.new.home"),
        ("from vllm import home", "there is a module vllm.new.home"),
        (
            "from vllm.tools import twice",
            "2 candidates for twice, which may be unrelated: vllm.new.home, vllm.other",
        ),
        ("from vllm.tools import make_layer", "a close name is make_layer_factory"),
        ("def f(step): step.first.all_tokens", "a close name is tokens"),
        ("def f(step): step.priority", "priority is in vllm.other.Batch"),
        ("from vllm.tools import lost", None),
    ],
)
def test_hints(plan, code, hint):
    (mismatch,) = plan_as_dict(plan(core=code))["mismatches"]
    assert mismatch.get("hint") == hint


@pytest.mark.parametrize(
    ("version", "code", "is_unproven"),
    [
        ("0.28.0", "", False),
        ("0.28.0+empty", "", False),
        ("0.27.0", "", True),
        ("0.28.0rc1", "", True),
        ("0.29.0", "import vllm.gone", False),
    ],
)
def test_a_pair_that_passes_and_was_never_run_is_unproven(plan, version, code, is_unproven):
    result = plan(version=version, core=code)
    assert plan_as_dict(result)["unproven"] == is_unproven
    assert ("Unproven" in text(summary.overview(result, verbose=False))) == is_unproven
    assert ("Unproven" in html.page(result)) == is_unproven


@pytest.mark.parametrize(
    ("version", "selected", "advice"),
    [
        ("0.29.0", ("port",), "has been run with is 0.28.0: pass --source 0.28.0"),
        ("0.29.0", (), "fits vllm 0.26.0: pass --source 0.26.0"),
        ("0.28.0", (), "a transform that was skipped or has drifted. Or pass --source 0.26.0"),
    ],
)
def test_advice(plan, version, selected, advice):
    assert advice in pairing.breaks(plan(*selected, version=version, core="import vllm.gone"))[-1]


def test_check_on_the_command_line(tmp_path):
    (tmp_path / "port.py").write_text(
        "from forge import Transform\n"
        "def rewrite(context):\n"
        "    context.refuse('EAGLE', 'No proposer.')\n"
        "    context.add('vllm_gaudi/port.py', 'PORTED = True')\n"
        "TRANSFORM = Transform(id='port', summary='', files=('vllm_gaudi/*',), rewrite=rewrite)\n"
    )
    _, plugin = wheels(tmp_path, {"v1/spec_decode/eagle": "import vllm.gone"})
    source = make_wheel(tmp_path, version="0.99.0")
    options = [*ONLY, "--only", "port", "--with", tmp_path / "port.py"]

    def check(*more):
        result = forge("check", "--source", source, "--plugin", plugin, *options, *more)
        assert result.exit_code == 0, result.output
        return result.stdout

    assert "Refused at start, with 1 break: EAGLE.\nUnproven: vllm-gaudi 0.26.0 with" in check()
    assert "No proposer.\n  vllm.gone (" in check("--verbose")
    assert "\nvllm 0.99.0:\nRefused" in check("--source", source)
    assert json.loads(check("--json"))["sources"][0]["unproven"]
