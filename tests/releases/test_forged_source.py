"""Delete, don't disable: what the forged plugin's source may not hold that the stock one lacks."""

import ast
import re
from collections import Counter
from fnmatch import fnmatch
from functools import cache

import pytest
from pyflakes import checker, messages

from forge_transforms.hpu.rules.features import FEATURES
from forge_transforms.hpu.rules.releases import DEFAULT, NEWEST
from tests.support.environments import stock_plugin
from tests.support.releases import forged
from tests.support.wheels import contents

pytestmark = pytest.mark.parametrize("version", [DEFAULT, NEWEST])
# vLLM has given these another name, and nothing else has changed for their callers.
RENAMED = {
    "FusedMoEFactory as FusedMoE",
    "group_and_batch_mm_kwargs as group_mm_kwargs_by_modality",
    "ChannelWiseTorchFp8LinearKernel as ChannelWiseTorchFP8ScaledMMLinearKernel",
    "Fp8BlockLinearKernel as Fp8BlockScaledMMLinearKernel",
    "PerTensorTorchFp8LinearKernel as PerTensorTorchFP8ScaledMMLinearKernel",
}
CALLED_FROM_OUTSIDE = {"__repr__", "register_utils", "start_profile", "stop_profile"}
CALLED_IF_A_TRANSFORM_IS_SKIPPED = {"_get_model_type", "resolve_all"}
UNUSED = (messages.UnusedImport, messages.UnusedVariable)


def sources(wheel, folder):
    files = contents(wheel, folder).items()
    return {path: data.decode() for path, data in files if path.endswith(".py")}


def is_core(path):
    module = path.removesuffix(".py").replace("/", ".")
    return not any(fnmatch(module, it) for patterns in FEATURES.values() for it in patterns)


@cache
def plugins(version):
    vllm = forged(version, "--plugin", stock_plugin())
    wheels = stock_plugin(), next(vllm.parent.glob("vllm_gaudi-*.whl"))
    return [sources(wheel, "vllm_gaudi/") for wheel in wheels], sources(vllm, "vllm/_forge/")


def gained(version, find):
    """What `find` gives for a changed module beyond what it gives for the stock one."""
    (stock, ours), _ = plugins(version)
    changed = [path for path in stock.keys() & ours.keys() if stock[path] != ours[path]]
    assert changed
    return [
        (path, found)
        for path in changed
        for found in Counter(find(ast.parse(ours[path]))) - Counter(find(ast.parse(stock[path])))
    ]


def test_no_branch_is_switched_off(version):
    def fixed_or_empty(tree):
        for node in ast.walk(tree):
            if isinstance(node, ast.If | ast.IfExp | ast.While):
                parts = node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]
                is_empty = isinstance(node, ast.If) and isinstance(node.body[0], ast.Pass)
                if is_empty or any(isinstance(part, ast.Constant) for part in parts):
                    yield ast.unparse(node.test)

    assert gained(version, fixed_or_empty) == []


def test_nothing_is_imported_under_anothers_name(version):
    def aliases(tree):
        found = (it for it in ast.walk(tree) if isinstance(it, ast.alias) and it.asname)
        return {ast.unparse(it) for it in found if it.asname != f"forge_{it.name}"} - RENAMED

    assert gained(version, aliases) == []


def test_no_import_or_variable_has_lost_its_use(version):
    def unused(tree):
        return [it.message_args for it in checker.Checker(tree).messages if isinstance(it, UNUSED)]

    assert gained(version, unused) == []


def test_no_function_has_lost_its_callers(version):
    """The modules of a refused feature stay whole, and so does what vLLM calls."""

    def uncalled(files, others=()):
        code = "\n".join(re.sub(r"#.*", "", text) for text in (*files.values(), *others))
        words = Counter(re.findall(r"\w+", code))
        core = "".join(text for path, text in files.items() if is_core(path))
        return {name for name in re.findall(r"def (\w+)", core) if words[name] == 1}

    (stock, ours), shipped = plugins(version)
    before = {name for text in stock.values() for name in re.findall(r"def (\w+)", text)}
    lost = uncalled(ours, shipped.values()) & before - uncalled(stock)
    assert lost <= CALLED_FROM_OUTSIDE | CALLED_IF_A_TRANSFORM_IS_SKIPPED


def test_shipped_code_takes_no_untyped_runner_and_hides_no_state(version):
    _, shipped = plugins(version)
    untyped = re.compile(r"(runner|worker|self): Any|\b_forge_\w+")
    assert [path for path, text in shipped.items() if untyped.search(text)] == []
