from forge import Status
from forge_transforms.hpu.porting.port_moves import TRANSFORM
from tests.support.porting import port, ported

PATH, BEFORE = TRANSFORM.example.path, TRANSFORM.example.before
MOE = "vllm/model_executor/layers/fused_moe"
ROUTING = "from vllm.model_executor.layers.fused_moe.cpu_fused_moe import select_experts\n"
DEFINED = "def select_experts(): ...\n"


def test_an_import_inside_a_function_follows_to_the_home_that_exists():
    vllm = {f"{MOE}/router/cpu_router.py": DEFINED}
    text = ported(TRANSFORM, PATH, f"def route():\n    {ROUTING}", vllm)
    assert "    from vllm.model_executor.layers.fused_moe.router.cpu_router import select" in text


def test_a_namesake_elsewhere_is_not_taken():
    outcome, _ = port(TRANSFORM, {PATH: ROUTING}, {"vllm/models/other.py": DEFINED})
    assert outcome.status is Status.NOT_NEEDED


def test_a_name_that_is_still_there_stays():
    vllm = {f"{MOE}/cpu_fused_moe.py": DEFINED, f"{MOE}/router/cpu_router.py": DEFINED}
    assert port(TRANSFORM, {PATH: ROUTING}, vllm)[0].status is Status.NOT_NEEDED
