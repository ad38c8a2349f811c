"""Classes of the runtime as bases, what the gate asks of them, and deleting what they replace."""

import pytest

from forge import Transform
from forge.rewrite.runtime import Runtime
from forge.rewrite.workspace import Workspace
from tests.support.trees import custom, rewritten, texts_of, tidy, together

ENGINE = """
    class Base: ...


    class Engine(Base):
        def __init__(self):
            self.size = 1

        def step(self, batch): ...
"""
WORKER = """
    from vllm.engine import Engine


    def start():
        return Engine()
"""
SEEN = '''
    from typing import Protocol


    class Engine(Protocol):
        """`vllm.engine.Engine`"""

        size: int
        unused: int

        def step(self, batch): ...
'''
BEHAVIOURS = """
    from ...shared.seen import Engine


    class Padding(Engine):
        def step(self, batch):
            return super().step(self.padded(batch))

        def padded(self, batch):
            self.size += 1  # which goes on from upstream's, and so hides nothing
            return batch * self.size


    class Counting(Engine):
        def reset(self):
            self.count = 0
"""


def hooking(name):
    base = f"vllm._forge.feature.behaviours.{name}"
    edit = lambda file: file.subclass("vllm.engine.Engine", "Forged", base)  # noqa: E731
    return custom(edit, id=name.lower(), path="vllm/worker.py")


@pytest.fixture
def forge(tmp_path):
    """The drift as one text, and the changed files. The feature lies outside the runtime."""
    shared, feature = tmp_path / "shared", tmp_path / "feature/runtime"
    for path, code in {shared / "seen.py": SEEN, feature / "behaviours.py": BEHAVIOURS}.items():
        path.parent.mkdir(parents=True)
        path.write_text(tidy(code))
        path.with_name("__init__.py").touch()
    runtime = Runtime("vllm._forge", (shared,), {"feature": feature})

    def run(*transforms, engine=ENGINE):
        files = {"vllm/__init__.py": "", "vllm/engine.py": engine, "vllm/worker.py": WORKER}
        space = Workspace({path: tidy(code).encode() for path, code in files.items()}, runtime)
        outcomes, changes = rewritten(space, transforms, gated=True)
        drift = [it.expected for outcome in outcomes.values() for it in outcome.drift]
        return "\n".join(drift), texts_of(changes)

    run.runtime = runtime
    return run


def test_transforms_share_one_subclass(forge):
    drift, texts = forge(hooking("Counting"), hooking("Padding"))
    assert not drift
    assert texts["vllm/worker.py"].count("class Forged(") == 1
    assert "    Counting,\n    Padding,\n    Engine,\n):" in texts["vllm/worker.py"]
    assert "return Forged()" in texts["vllm/worker.py"]


def test_a_base_that_two_transforms_add_is_added_once(forge):
    def add(file):
        file.add_base(file.tree.body[1], "vllm._forge.feature.behaviours.Counting")

    drift, texts = forge(*(custom(add, id=id, path="vllm/engine.py") for id in "ab"))
    assert not drift
    assert "class Engine(Counting, Base):" in texts["vllm/engine.py"]


def test_a_feature_ships_with_what_it_imports_from_outside_its_folder(forge):
    shipped = forge.runtime.files(["feature.behaviours"])
    assert b"from vllm._forge.seen import Engine" in shipped["vllm/_forge/feature/behaviours.py"]
    assert "vllm/_forge/seen.py" in shipped


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("self.size", "self.length", "vllm.engine.Engine.size, which the new code reads"),
        ("self, batch", "self, mode, batch", "vllm.engine.Engine.step(self,batch)"),
        ("    def step", "    def padded(self): ...\n\n        def step", "no Engine.padded"),
        ("self.size = 1", "self.size = self.count = 1", "no Engine.count"),
    ],
)
def test_upstream_must_fit_the_protocol_and_nothing_may_be_hidden(forge, old, new, expected):
    drift, _ = forge(hooking("Counting"), hooking("Padding"), engine=ENGINE.replace(old, new))
    assert expected in drift


@pytest.mark.parametrize(
    ("code", "pattern", "after"),
    [
        ("print(1, 2, 3)\n", "1", "print(2, 3)\n"),
        ("print(\n    1,\n    3,\n)\n", "3", "print(\n    1,\n)\n"),
        ("class A(dict): ...\n", "dict", "class A: ...\n"),
    ],
)
def test_an_item_goes_with_its_comma(code, pattern, after):
    transform = custom(lambda file: file.remove_item(file.find(pattern)[0].node))
    assert together({"vllm/a.py": code}, transform) == ("", {"vllm/a.py": after})


def test_an_import_goes_when_several_transforms_have_taken_its_last_uses():
    def dropping(name):
        def edit(file):
            file.remove(file.function(name))
            file.remove_unused_imports()

        return custom(edit, id=name)

    code = "import os\n\ndef a(): os.sep\ndef b(): os.sep\ndef use_os() -> None: ...\n"
    drift, texts = together({"vllm/a.py": code}, dropping("a"), dropping("b"))
    assert (drift, texts["vllm/a.py"].strip()) == ("", "def use_os() -> None: ...")


def test_edits_inside_removed_code_go_with_it():
    def edit(file):
        file.find("1")[0].replace("2")
        file.remove(file.function("a"))

    assert together({"vllm/a.py": "def a():\n    print(1)\nb = 3\n"}, custom(edit))[1] == {
        "vllm/a.py": "b = 3\n"
    }


@pytest.mark.parametrize(("other", "is_drift"), [("thing.new()\n", False), ("thing.old()\n", True)])
def test_what_is_deleted_may_have_no_user_left(other, is_drift):
    def rewrite(context):
        file = context.file("vllm/a.py")
        file.remove(file.function("A.old"))
        context.expects_no("$_.old")

    transform = Transform(id="test", summary="", files=("vllm/a.py",), rewrite=rewrite)
    files = {"vllm/a.py": "class A:\n    def old(self): ...\n    def new(self): ...\n"}
    drift, _ = together(files | {"vllm/b.py": other}, transform)
    assert ("vllm/b.py:1 no `$_.old`" in drift) is is_drift


def test_a_module_that_another_transform_removes_is_no_user():
    def rewrite(context):
        file = context.file("vllm/a.py")
        file.remove(file.function("A.old"))
        context.expects_no("$_.old")

    deleting = Transform(id="test", summary="", files=("vllm/a.py",), rewrite=rewrite)
    removing = Transform(
        id="other", summary="", files=("vllm/b.py",), rewrite=lambda it: it.remove("vllm/b.py")
    )
    files = {"vllm/a.py": "class A:\n    def old(self): ...\n    def new(self): ...\n"}
    drift, _ = together(files | {"vllm/b.py": "thing.old()\n"}, deleting, removing)
    assert "$_.old" not in drift
