"""`--with`: a packager's own transforms."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from forge_transforms.hpu import TARGET
from tests.support.releases import ROOT
from tests.support.trees import tidy
from tests.support.wheels import (
    FILES,
    ONLY,
    SITE,
    assert_refused,
    build,
    contents,
    dist_info,
    forge,
    make_wheel,
    write_files,
)

GUIDE = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/extending.md").read_text())
CORE = "vllm/v1/engine/core.py"
SOURCE = {
    **FILES,
    SITE: FILES[SITE] + b"    torch.cuda.synchronize(0)\n",
    CORE: b"try: pass\r\nexcept OSError : pass\r\nHANDSHAKE_TIMEOUT_MINS = 5\r\n",
}


def declared(rewrite, id="mine", files="vllm/*"):
    declaration = f"Transform(id={id!r}, summary='Mine', files=({files!r},), rewrite=rewrite)"
    return f"from forge import Transform\n{tidy(rewrite)}\nTRANSFORM = {declaration}\n"


@pytest.fixture
def wheel(tmp_path):
    return make_wheel(tmp_path / "stock", SOURCE)


@pytest.fixture
def private(tmp_path):
    files = {"quiet_sync.py": GUIDE[0], "runtime/waiting.py": GUIDE[1], "timeout.py": GUIDE[2]}
    return write_files(tmp_path / "private", files)


@pytest.fixture
def own(tmp_path):
    """The options that run a transform with this code."""

    def own(code, **files):
        root = write_files(tmp_path / "own", {"mine.py": code, **files})
        return "--with", root / "mine.py", "--only", "mine"

    return own


def test_the_guides_fixes_show_in_the_wheel_the_manifest_the_diff_and_the_page(wheel, private, out):
    options = ("--with", private, "--only", "quiet-sync", "--only", "longer-timeout")
    built = build(wheel, out, *options)
    files = contents(built)
    assert files[SITE].endswith(b"release_cache()\n    forge_waiting.synchronize(0)\n")
    assert files["vllm/_forge/waiting.py"].decode() == GUIDE[1]
    assert files[CORE].partition(b"\r\n")[2] == SOURCE[CORE].replace(b"5", b"30")

    manifest = json.loads(dist_info(built, "forge.json"))
    assert manifest["additions"].keys() == {"quiet-sync", "longer-timeout"}
    assert manifest["transforms"][-1]["sites"] == [{"file": CORE, "line": 3}]
    assert "+++ b/vllm/_forge/waiting.py" in forge("diff", "--source", wheel, *options).stdout
    forge("diff", "--source", wheel, *options, "--html", out / "page.html")
    assert 'id="quiet-sync"' in (out / "page.html").read_text()
    assert "quiet-sync" in forge("list", "--with", private).stdout
    assert "Wait for any" in forge("explain", "quiet-sync", "--with", private).stdout
    assert forge("audit", "--source", wheel, "--with", private).exit_code == 0


def test_a_forged_source_needs_the_same_code(wheel, private, out):
    options = ("--with", private / "quiet_sync.py", "--only", "quiet-sync")
    built = build(wheel, out, *options)
    assert build(built, out / "again", *options).read_bytes() == built.read_bytes()
    (private / "runtime/waiting.py").write_text(GUIDE[1] + "# Newer.\n")
    assert_refused(forge("check", "--source", built, *ONLY, *options), "other code behind --with")


def test_a_codemod_with_metadata_and_imports(wheel, own, out):
    code = declared("""
        import libcst as cst
        from libcst.codemod import VisitorBasedCodemodCommand
        from libcst.codemod.visitors import AddImportsVisitor
        from libcst.metadata import QualifiedNameProvider

        class rewrite(VisitorBasedCodemodCommand):
            METADATA_DEPENDENCIES = (QualifiedNameProvider,)

            def leave_Attribute(self, original, updated):
                if not QualifiedNameProvider.has_name(self, original, "torch.cuda.synchronize"):
                    return updated
                AddImportsVisitor.add_needed_import(self.context, "time", "sleep")
                return cst.Name("sleep")
    """)
    result = contents(build(wheel, out, *own(code)))[SITE]
    assert b"from time import sleep" in result
    assert result.endswith(b"release_cache()\n    sleep(0)\n")


def test_adding_and_carrying_modules(wheel, own, out, tmp_path):
    older = {
        **FILES,
        "vllm/old/__init__.py": b"# Their licence.\nfrom .table import SIZE\n",
        "vllm/old/table.py": b"from ..memory import release\nSIZE = 1\n",
    }
    release = str(make_wheel(tmp_path / "older", older, version="0.24.0"))
    code = declared(f"""
        from pathlib import Path

        def rewrite(context):
            context.add("vllm/extra", Path(__file__).with_name("extra"))
            context.carry({release!r}, {{"vllm.old": "vllm.extra.old"}})
            for size in context.file("vllm/extra/old/table.py").find("SIZE = 1"):
                size.replace("SIZE = 2")
    """)
    options = own(code, **{"extra/__init__.py": "from .old import SIZE\n"})
    built = build(wheel, out, *options)
    files = contents(built, "vllm/extra/")
    assert files["vllm/extra/old/__init__.py"].startswith(b"# Their licence.\n# Modified by forge")
    assert files["vllm/extra/old/__init__.py"].endswith(b"from vllm.extra.old.table import SIZE\n")
    assert files["vllm/extra/old/table.py"].endswith(b"from vllm.memory import release\nSIZE = 2\n")
    manifest = json.loads(dist_info(built, "forge.json"))
    assert set(files) <= set(manifest["added"])
    assert manifest["transforms"][-1]["carried"][1]["origin"] == "vllm/old/table.py"
    assert build(built, out / "again", *options).read_bytes() == built.read_bytes()


def test_a_plugins_transform_asks_the_forged_vllm(wheel, own, out, tmp_path):
    adding = declared("def rewrite(c): c.add('vllm/new.py', 'def f(a, b=1): ...')", "adding")
    asking = declared(
        """
        def rewrite(context):
            assert not context.has("vllm.new.g")
            file = context.file("vllm_gaudi/__init__.py")
            count = len(context.signature("vllm.new.f").parameters)
            file.insert_after(file.tree.body[0], "COUNT = $count", count=count)
        """,
        files="vllm_gaudi/*",
    )
    files = {"vllm_gaudi/__init__.py": b"from vllm.new import f\n"}
    plugin = make_wheel(
        tmp_path, files, "vllm_gaudi", requires=[], entry_points=b"[g]\na = vllm_gaudi"
    )
    options = (*own(asking, **{"adding.py": adding}), "--with", tmp_path / "own", "--only=adding")
    build(wheel, out, "--plugin", plugin, *options)
    (companion,) = out.glob("vllm_gaudi*")
    assert contents(companion)["vllm_gaudi/__init__.py"].endswith(b"COUNT = 2\n")
    alone = forge("check", "--source", wheel, *ONLY, *options[:2])
    assert "mine rewrites the plugin, and this build has none" in alone.stderr


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (declared("rewrite = print", "empty-cache"), ["id empty-cache", "the target hpu"]),
        (declared("rewrite = print", "a, b"), ["letters, digits"]),
        (declared("rewrite = print", files="*.py"), ["start with vllm/"]),
        (declared("rewrite = print").replace("',)", "')"), ["as `files`, which is a tuple"]),
        (
            declared("rewrite = print").replace("summary", "requires=('x',), summary"),
            ["requires x"],
        ),
        (declared("def rewrite(context):\n    1 / 0"), ["mine.py:3", "ZeroDivisionError"]),
        ("TRANSFROM = 1", ["has no TRANSFORM"]),
        ("def (", ["mine.py", "SyntaxError"]),
        ("import sys\nsys.exit(1)", ["mine.py:2"]),
    ],
)
def test_bad_transforms_are_exit_2(wheel, own, out, code, words):
    assert_refused(forge("build", "--source", wheel, "--out", out, *own(code)), *words)
    assert not out.exists()


def test_a_target_with_one_id_twice_is_exit_2(monkeypatch):
    twice = replace(TARGET.distribution, transforms=TARGET.distribution.transforms * 2)
    monkeypatch.setattr("forge_transforms.hpu.TARGET", replace(TARGET, distribution=twice))
    assert_refused(forge("list"), "two transforms with the id adapter-checks")


def test_bad_paths_and_helpers_are_exit_2(wheel, private, tmp_path):
    def check(*paths):
        return forge("check", "--source", wheel, *ONLY, *(f"--with={path}" for path in paths))

    assert_refused(check(""), "cannot be empty")
    assert_refused(check(tmp_path / "none"), "a Python file or a folder")
    assert_refused(check(Path(wheel).parent), "holds no Python file")
    twin = write_files(tmp_path / "twin", {"a.py": GUIDE[0]})
    assert_refused(check(private, twin), "has the id quiet-sync")
    write_files(private, {"runtime/memory.py": ""})
    assert_refused(check(private), "the helper vllm._forge.memory")


@pytest.mark.parametrize(
    "edit",
    [
        "file.insert_after(last, '$it()', it=file.imported('vllm._forge.device.is_hpu'))",
        "file.insert_after(last, 'from vllm._forge import device')",
        "context.add('vllm/n.py', 'from ._forge.device import is_hpu')",
    ],
)
def test_a_helper_ships_however_it_is_imported(wheel, own, out, edit):
    head = "def rewrite(context):\n file = context.file('vllm/loose/module.py')\n"
    code = declared(f"{head} last = file.tree.body[-1]\n print('noise')\n {edit}")
    result = forge("build", "--source", wheel, "--out", out, "--json", *own(code))
    assert "vllm/_forge/device.py" in contents(json.loads(result.stdout)["wheels"][0])


@pytest.mark.parametrize(
    ("helper", "expected"),
    [
        ("def synchronize(a): ...\nreturn 1", "code that compiles"),
        ("def synchronize(a): typo", "typo to be defined"),
        ("from .device import is_hpu\ndef synchronize(a): is_hpu(a)", "a call that fits"),
        ("def synchronize(a):\n    from .devise import is_hpu", "devise.is_hpu to exist"),
    ],
)
def test_a_broken_helper_stops_the_build(wheel, private, helper, expected):
    (private / "runtime/waiting.py").write_text(helper)
    result = forge("check", "--source", wheel, "--with", private, "--only", "quiet-sync")
    assert (result.exit_code, expected in result.stdout) == (1, True), result.output
