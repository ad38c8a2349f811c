import json

import pytest

from forge_transforms.hpu.rules.audit import audit
from tests.support.trees import workspace
from tests.support.wheels import FILES, forge, make_wheel

CUDA = "torch.cuda call with no guard"
TRITON = "Triton launch"
DYNAMIC = "torch.compile(dynamic=True)"
SYNC = "torch.cuda.synchronize()"


def kinds(code, path="vllm/a.py"):
    return [
        kind for kind, found in audit(workspace({path: f"import torch\n{code}"})).items() if found
    ]


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (SYNC, CUDA),
        ("from torch.cuda import synchronize as sync\nsync()", CUDA),
        (f"if not platform.is_cpu(): {SYNC}", CUDA),
        (f"if platform.is_cuda() or debug: {SYNC}", CUDA),
        (f"if platform.is_cuda(): pass\nelse: {SYNC}", CUDA),
        ("_add_kernel[blocks](x)", TRITON),
        ("add[(rows, 2)](x)", TRITON),
        ("add[grid](x)", TRITON),
        ("@torch.compile(dynamic=True)\ndef f(): ...", DYNAMIC),
        ("partial(torch.compile, dynamic=True)", DYNAMIC),
    ],
)
def test_listed(code, kind):
    assert kinds(code) == [kind]
    assert kinds(code, "vllm/third_party/a.py") == []


@pytest.mark.parametrize(
    "code",
    [
        "torch.cuda.is_available()",
        "event: torch.cuda.Event",
        f"if platform.is_cuda() and debug: {SYNC}",
        f"device.type == 'cuda' and {SYNC}",
        f"def f():\n    if not platform.is_cuda_alike(): return\n    {SYNC}",
        f"def f():\n    assert x.is_cuda\n    {SYNC}",
        "def f():\n    if forge_device.is_hpu(): return\n    _add_kernel[grid](x)",
        "handlers[name](x)",
        "dict[str, int]()",
        "torch.compile(f, dynamic=False)",
    ],
)
def test_not_listed(code):
    assert kinds(code) == []


def test_the_command_reports_what_remains_and_is_no_gate(tmp_path):
    files = {
        **FILES,
        "vllm/a.py": f"import torch\ntorch.cuda.empty_cache()\ndef f(): {SYNC}\n".encode(),
        "vllm/distributed/kv_transfer/p2p/a.py": b"import torch\ntorch.cuda.Stream().cuda_stream\n",
    }
    source = make_wheel(tmp_path, files)
    result = forge("audit", "--source", source, "--json")
    found = json.loads(result.stdout)["kinds"]
    assert result.exit_code == 0
    assert found[CUDA] == [
        {"file": "vllm/a.py", "line": 5, "reason": "torch.cuda.synchronize in f"}
    ]
    assert [site["line"] for site in found["left by cuda-streams"]] == [2]
    assert f"{CUDA}: 1 site\n  vllm/a.py:5" in forge("audit", "--source", source).stdout
