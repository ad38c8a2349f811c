import pytest

from forge_transforms.hpu.vllm_fixes.empty_cache import TRANSFORM
from tests.support.trees import assert_drifts, assert_rewrites, assert_unchanged

PATH = "vllm/a.py"
IMPORT = "from vllm._forge import memory as forge_memory\n"
REAL_SITE = {TRANSFORM.example.path: TRANSFORM.example.before}
CALL = "import torch\ntorch.accelerator.empty_cache()\n"


@pytest.mark.parametrize(
    ("imports", "call", "helper"),
    [
        ("import torch", "torch.accelerator.empty_cache", "release_cache"),
        ("import torch", "torch.cuda.empty_cache", "release_cuda_cache"),
        ("import torch", "torch._C._host_emptyCache", "release_cuda_host_cache"),
        ("import torch", "torch.accelerator.empty_host_cache", "release_host_cache"),
        ("import torch as t", "getattr(t.accelerator, 'empty_cache')", "release_cache"),
        ("from torch.cuda import empty_cache as free", "free", "release_cuda_cache"),
        (
            "from vllm.platforms import current_platform as p",
            "p.empty_cache",
            "release_platform_cache",
        ),
    ],
)
def test_spellings(imports, call, helper):
    after = f"{imports}\n{IMPORT}forge_memory.{helper}()\n"
    assert_rewrites(TRANSFORM, PATH, f"{imports}\n{call}()\n", after)


def test_nvidia_models_are_shared_code():
    after = f"import torch\n{IMPORT}forge_memory.release_cache()\n"
    assert_rewrites(TRANSFORM, "vllm/models/m/nvidia/a.py", CALL, after)


@pytest.mark.parametrize(
    "code",
    [
        "torch.accelerator.empty_cache = noop",
        "patch('torch.accelerator.empty_cache')",
        "# torch.accelerator.empty_cache()",
        "torch.xpu.empty_cache()",
        "allocator.empty_cache()",
        "def f(empty_cache): return g(empty_cache=empty_cache, label='empty_cache')",
        "def f():\n    empty = torch.cuda.empty_cache\n    return empty is None",
        "class A:\n    def empty_cache(self): self.inner.empty_cache()",
    ],
)
def test_near_misses(code):
    assert_unchanged(TRANSFORM, PATH, f"import torch\n{code}\n", REAL_SITE)


@pytest.mark.parametrize(
    "name",
    [
        *("platforms/cuda", "device_allocator/a", "v1/xpu_worker", "ops/rocm_a"),
        *("third_party/a", "vllm_flash_attn/a", "models/m/amd/a"),
    ],
)
def test_vendor_code(name):
    assert_unchanged(TRANSFORM, f"vllm/{name}.py", CALL, REAL_SITE)


@pytest.mark.parametrize(
    "code",
    [
        "def f(torch): torch.cuda.empty_cache()",
        "def f(backend): backend.empty_cache()",
        "getattr(torch, kind).empty_cache()",
        "for name in ('empty_cache',): getattr(torch.accelerator, name)()",
        "from torch.accelerator import *\nempty_cache()",
    ],
)
def test_a_call_that_cannot_be_resolved_drifts(code):
    assert_drifts(TRANSFORM, {PATH: f"import torch\n{code}\n", **REAL_SITE}, "a known use")


def test_a_reference_that_is_called_elsewhere_drifts():
    code = "import torch\natexit.register(torch.accelerator.empty_cache)\n"
    assert_drifts(TRANSFORM, {PATH: code, **REAL_SITE}, "a direct call")
