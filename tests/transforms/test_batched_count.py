import pytest

from forge import Status
from forge_transforms.hpu.vllm_fixes.batched_count import HOME, SUCCESSOR, TRANSFORM
from tests.support.trees import apply, assert_drifts, assert_rewrites, assert_unchanged, tidy

FUNCTION = {HOME: TRANSFORM.example.before}
NEW_SAMPLER = {SUCCESSOR: "def _ranks_kernel(): ..."}
CALLER = "vllm/v1/sample/sampler.py"


def test_checks_sentences_and_imports_go_with_the_decorator():
    before = '''
        import torch

        from vllm.platforms import current_platform


        @torch.compile(backend=current_platform.backend)
        def batched_count_greater_than(a: torch.Tensor, b):
            """Count. Use torch.compile so that it is
            fast.

            More.
            """
            torch._check(len(a) > 0)
            return (a >= b).sum(1)
    '''
    after = '''
        import torch


        def batched_count_greater_than(a: torch.Tensor, b):
            """Count.

            More.
            """
            return (a >= b).sum(1)
    '''
    caller = "from .ops.logprobs import batched_count_greater_than as count\ncount(1, 2)"
    assert_rewrites(TRANSFORM, HOME, before, after, {CALLER: caller})


def test_hints_inside_a_with_block():
    before = """
        from torch._dynamo.decorators import mark_unbacked as hint
        from .ops.logprobs import batched_count_greater_than as count

        def ranks(a, b):
            # Rank them.
            # This avoids a recompile,
            # which is slow.
            with allowed():
                hint(a, 0)
                hint(b, 0); return count(a, b)
    """
    after = """
        from .ops.logprobs import batched_count_greater_than as count

        def ranks(a, b):
            # Rank them.
            with allowed():
                return count(a, b)
    """
    assert_rewrites(TRANSFORM, CALLER, before, after, FUNCTION)


def test_other_compiled_functions_and_hints_stay():
    code = "import torch\n@torch.compile(dynamic=True)\ndef f(x): torch._dynamo.mark_dynamic(x, 0)"
    assert_unchanged(TRANSFORM, "vllm/compilation/decorators.py", code, FUNCTION)


def test_not_needed_takes_the_new_sampler_as_evidence():
    assert apply(TRANSFORM, NEW_SAMPLER)[0].status is Status.NOT_NEEDED
    assert_drifts(TRANSFORM, {SUCCESSOR: ""}, "the old sampler gone")
    assert_drifts(TRANSFORM, {**NEW_SAMPLER, HOME: "def renamed(): ..."}, "the old sampler gone")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("@torch.compile", "@maybe_compile", "no decorator but"),
        ("return batched_count_greater_than", "return jit(batched_count_greater_than)", "a direct"),
        ("return batched_count_greater_than", "return helper", "a direct call"),
        ("torch.ge(rows, limits)", "ranks(rows, limits)", "plain PyTorch"),
        ("def ranks", "@torch.compile\ndef ranks", "not compiled"),
        ("(rows, 0)", "(rows.pop(), 0)", "does nothing else"),
    ],
)
def test_unknown_shapes(old, new, expected):
    assert_drifts(TRANSFORM, {HOME: tidy(FUNCTION[HOME]).replace(old, new)}, expected)
