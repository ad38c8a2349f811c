import pytest

from forge_transforms.hpu.vllm_fixes import batched_count
from forge_transforms.hpu.vllm_fixes.dynamic_compile import TRANSFORM
from tests.support.trees import (
    assert_drifts,
    assert_rewrites,
    assert_unchanged,
    rewritten,
    texts_of,
    tidy,
    workspace,
)

PATH = "vllm/a.py"
IMPORTS = "import functools\nimport torch\n"
HELPER = "from vllm._forge import compiling as forge_compiling\n"
REAL_SITE = {TRANSFORM.example.path: TRANSFORM.example.before}


@pytest.mark.parametrize(
    "code",
    [
        "@outer\n@COMPILE(\n    dynamic=True,  # why\n    backend=b,\n)\ndef f(): ...",
        "class A:\n    @COMPILE(dynamic=True)\n    def f(self): ...",
        "fast = COMPILE(f, fullgraph=True, dynamic=True)",
        "fast = functools.partial(COMPILE, dynamic=True)",
        "OPTIONS = dict(dynamic=True)\n@COMPILE(**OPTIONS)\ndef f(): ...",
        'OPTIONS = {"dynamic": True}\n@COMPILE(**OPTIONS)\ndef f(): ...',
        "ON = True\nCOMPILE(f, dynamic=ON)",
    ],
)
def test_forms(code):
    code += "\ntorch.compile(g, dynamic=False)\n"
    before = IMPORTS + code.replace("COMPILE", "torch.compile")
    after = IMPORTS + HELPER + code.replace("COMPILE", "forge_compiling.unless_hpu")
    assert_rewrites(TRANSFORM, PATH, before, after)


def test_an_alias_goes_with_its_import():
    before = "from torch import compile as jit\njit(f, dynamic=True)\n"
    after = f"{HELPER}forge_compiling.unless_hpu(f, dynamic=True)\n"
    assert_rewrites(TRANSFORM, PATH, before, after)


@pytest.mark.parametrize(
    "code",
    [
        "@torch.compile\ndef f(): return Quantization(dynamic=True)",
        "torch.compile(f, dynamic=None), Quantization(dynamic=True)",
        "torch.compile(f, dynamic=False)  # not dynamic=True",
        "torch.compile(f)(per_token_if_dynamic=True)",
        "re.compile(x), Quantization(dynamic=config.dynamic)",
    ],
)
def test_near_misses(code):
    assert_unchanged(TRANSFORM, PATH, f"{IMPORTS}{code}\n", REAL_SITE)


def test_vendor_code():
    assert_unchanged(TRANSFORM, "vllm/third_party/a.py", TRANSFORM.example.before, REAL_SITE)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("torch.compile(f, dynamic=config.dynamic)", "a constant"),
        ("torch.compile(f, dynamic=sizes[0])", "a constant"),
        ("model.compile(dynamic=True)", "an option of torch.compile"),
        ("torch._dynamo.optimize(dynamic=True)", "an option of torch.compile"),
        ("later(torch.compile, f, dynamic=True)", "an option of torch.compile"),
        ("maybe_compile(f, **dict(dynamic=True))", "an option of torch.compile"),
        ('def compile_options(): return {"dynamic": True}', "an option of torch.compile"),
    ],
)
def test_unknown_forms_drift(code, expected):
    assert_drifts(TRANSFORM, {PATH: f"{IMPORTS}{code}\n", **REAL_SITE}, expected)


def test_the_count_of_ranks_is_left_to_its_own_transform():
    count = batched_count.TRANSFORM
    files = workspace({count.example.path: count.example.before, **REAL_SITE})
    _, changes = rewritten(files, [TRANSFORM, count])
    assert texts_of(changes) == {
        transform.example.path: tidy(transform.example.after).rstrip(" ")
        for transform in (TRANSFORM, count)
    }
