"""Change a real release as upstream might. Each transform follows rightly, or drifts.

"Rightly" means that the transforms commute with the change: rewriting the changed release gives
the same code as changing the rewritten one.
"""

import ast
import re
from dataclasses import dataclass
from functools import cache

import pytest

from forge import Status
from forge.rewrite.context import Main
from forge.sources.wheel import read_wheel
from forge_transforms.hpu import TARGET
from tests.support.environments import stock_plugin
from tests.support.releases import wheel, without_data_parallel_condition
from tests.support.trees import ALL_APPLIED, rewritten

HF3FS = "vllm/distributed/kv_transfer/kv_connector/v1/hf3fs/utils/hf3fs_mock_client.py"
BIAS = "vllm/v1/worker/gpu/sample/logit_bias.py"
RUNNER = "vllm_gaudi/v1/worker/hpu_model_runner.py"
WORKER = "vllm_gaudi/v1/worker/hpu_worker.py"


@dataclass
class Subject:
    file: str
    name: str
    """The function or table to rename."""
    imported: str
    """A name that the file imports, and that the site or its neighbours use."""
    version: str = "0.26.0"


SUBJECTS = {
    "batched-count": Subject(
        "vllm/v1/sample/ops/logprobs.py", "batched_count_greater_than", "torch"
    ),
    "cuda-streams": Subject(HF3FS, "batch_write", "torch"),
    "dynamic-compile": Subject(
        "vllm/model_executor/layers/vocab_parallel_embedding.py",
        "get_masked_input_and_mask",
        "torch",
    ),
    "empty-cache": Subject("vllm/utils/mem_utils.py", "memory_profiling", "torch"),
    "free-blocks": Subject("vllm/v1/core/block_pool.py", "free_blocks", "KVCacheBlock"),
    "granite-layer-types": Subject(
        "vllm/model_executor/models/granitemoehybrid.py", "ALL_DECODER_LAYER_TYPES", "nn", "0.24.0"
    ),
    "layer-counts": Subject("vllm/config/model.py", "get_num_layers_by_block_type", "torch"),
    "layer-refs": Subject(
        "vllm/model_executor/model_loader/reload/sanitize.py", "sanitize_layer_refs", "MethodType"
    ),
    "logit-bias": Subject(BIAS, "_bias_kernel", "tl"),
    "lora-subclass": Subject(
        "vllm/lora/layers/row_parallel_linear.py", "can_replace_layer", "maybe_get_oot_by_class"
    ),
    "oink-dispatch": Subject("vllm/kernels/oink_ops.py", "_can_view_as_2d", "torch"),
    "sequence-parallel-moe": Subject(
        "vllm/config/parallel.py", "use_sequence_parallel_moe", "torch"
    ),
    "plugin-decode-buckets": Subject(RUNNER, "generate_decode_buckets", "torch"),
    "plugin-hybrid-prefill": Subject(WORKER, "_can_merge_prefill_contents", "HPUModelRunner"),
    "plugin-lora-management": Subject(WORKER, "set_active_loras", "WorkerBase"),
    "plugin-lora-rows": Subject(RUNNER, "_configure_lora", "torch"),
    "plugin-merged-prefill": Subject(RUNNER, "_make_attn_bias", "torch"),
    "plugin-pooling": Subject(RUNNER, "_prepare_inputs_for_pooling", "torch"),
    "plugin-refusals": Subject("vllm_gaudi/platform.py", "check_and_update_config", "torch"),
    "plugin-streamed-input": Subject(WORKER, "_update_states", "HPUModelRunner"),
    "plugin-layer-refs": Subject("vllm_gaudi/extension/ops.py", "synced_weight_loader", "torch"),
    "plugin-lora": Subject(
        "vllm_gaudi/lora/layers/hpu_row_parallel_linear.py", "register_hpu_lora_layers", "nn"
    ),
    "plugin-oink": Subject("vllm_gaudi/ops/hpu_layernorm.py", "forward_oot", "RMSNorm"),
    "plugin-retire-patches": Subject("vllm_gaudi/patches.py", "_patch_free_blocks", "torch"),
    "plugin-drafts": Subject(RUNNER, "_prepare_inputs", "torch"),
    "plugin-expert-weights": Subject("vllm_gaudi/ops/hpu_fp8.py", "apply_monolithic", "torch"),
    "plugin-fp8-bias": Subject(
        "vllm_gaudi/extension/ops.py", "apply_block_fp8_linear_hpu", "torch"
    ),
    "plugin-sliding-window": Subject(RUNNER, "_set_block_mapping", "torch"),
    "plugin-guards": Subject(RUNNER, "_execute_model_generic", "torch"),
    "plugin-inputs": Subject(RUNNER, "_prepare_input_ids", "torch"),
    "plugin-prompt-logprobs": Subject(RUNNER, "_get_prompt_logprobs_dict", "torch"),
    "plugin-sampler": Subject(
        "vllm_gaudi/v1/worker/hpu_model_runner.py", "_prepare_sampling", "torch"
    ),
}
each_transform = pytest.mark.parametrize("id", SUBJECTS)


@cache
def release(version):
    return read_wheel(wheel(version), TARGET.distribution).sources


@cache
def stock(id):
    subject = SUBJECTS[id]
    if id.startswith("plugin-"):
        return read_wheel(stock_plugin(), TARGET.companion).sources
    sources = release(subject.version)
    if id == "sequence-parallel-moe":  # no release has this fault
        sources = changed(sources, subject.file, without_data_parallel_condition)
    return sources


def changed(sources, path, change):
    result = change(sources[path].decode()).encode()
    assert result != sources[path]
    compile(result, path, "exec")
    return {**sources, path: result}


def forge(id, sources):
    """The outcome, and the rewritten tree."""
    main = Main(ALL_APPLIED, TARGET.workspace(release("0.26.0") if "plugin" in id else {}))
    outcomes, changes = rewritten(TARGET.workspace(sources), [TARGET.transform(id)], main)
    return outcomes[id], {**sources, **changes}


@cache
def forged(id):
    outcome, sources = forge(id, stock(id))
    assert outcome.status is Status.APPLIED
    assert SUBJECTS[id].file in outcome.changed
    return sources[SUBJECTS[id].file].decode()


def meaning(text):
    """The code, less imports, docstrings and `pass`."""
    tree = ast.parse(text)
    for block in blocks(tree):
        block[:] = [s for s in block if not isinstance(s, ast.Import | ast.ImportFrom | ast.Pass)]
        block[:] = [
            s for s in block if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))
        ]
    return ast.unparse(tree)


def blocks(tree):
    fields = (getattr(node, name, None) for node in ast.walk(tree) for name in ("body", "orelse"))
    return [field for field in fields if isinstance(field, list)]


def assert_followed_or_drifted(id, sources, expected, path=None, undo=str):
    outcome, result = forge(id, sources)
    if outcome.status is Status.DRIFTED:
        assert all(drift.file and drift.expected and drift.found for drift in outcome.drift)
    else:
        assert outcome.status is Status.APPLIED
        assert meaning(undo(result[path or SUBJECTS[id].file].decode())) == meaning(expected)


@each_transform
def test_renamed(id):
    def rename(text):
        return re.sub(rf"\b{name}\b", "renamed_upstream", text)

    name, sources = SUBJECTS[id].name, stock(id)
    renamed = {
        p: rename(data.decode()).encode() for p, data in sources.items() if name.encode() in data
    }
    assert_followed_or_drifted(id, {**sources, **renamed}, rename(forged(id)))


@each_transform
def test_moved(id):
    sources, old = dict(stock(id)), SUBJECTS[id].file
    new = f"{old.partition('/')[0]}/elsewhere/moved.py"
    sources[new] = sources.pop(old)
    assert_followed_or_drifted(id, sources, forged(id), new)


@each_transform
@pytest.mark.parametrize("inside_functions", [False, True])
def test_import_aliased(id, inside_functions):
    name = SUBJECTS[id].imported

    def alias(text):
        tree = ast.parse(text)
        imports = [s for s in tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
        statement, bound = next(
            (s, a) for s in imports for a in s.names if name == (a.asname or a.name)
        )
        origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
        aliased = ast.parse(f"{origin}import {bound.name} as upstream_alias").body[0]
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        for scope in functions if inside_functions else [tree]:
            for node in (node for statement in scope.body for node in ast.walk(statement)):
                if isinstance(node, ast.Name) and node.id == name:
                    node.id = "upstream_alias"
            after = imports.index(statement) if scope is tree else 0
            scope.body.insert(after + (ast.get_docstring(scope) is not None), aliased)
        return ast.unparse(tree)

    sources = changed(stock(id), SUBJECTS[id].file, alias)
    assert_followed_or_drifted(
        id, sources, forged(id), undo=lambda t: t.replace("upstream_alias", name)
    )


@each_transform
@pytest.mark.parametrize("form", ["{}; 0", "0; {}"])
def test_two_statements_on_each_line(id, form):
    def crowd(text):
        tree = ast.parse(text)
        for block in blocks(tree):
            for at, statement in enumerate(block):
                is_simple = isinstance(statement, ast.Expr | ast.Assign | ast.Return)
                if is_simple and not isinstance(statement.value, ast.Constant):
                    block[at] = ast.Expr(ast.Name(form.format(ast.unparse(statement))))
        return ast.unparse(tree)

    assert_followed_or_drifted(id, changed(stock(id), SUBJECTS[id].file, crowd), forged(id))


def tabs_and_crlf(line_start):
    return "\r\n" + "\t" * (len(line_start[1]) // 4)


@each_transform
@pytest.mark.parametrize(
    "change",
    [
        lambda text: ast.unparse(ast.parse(text)),
        lambda text: re.sub(
            r"(?m)(?<!\\\n)^( +)(return |if |for )", r"\n\1# A new comment.\n\1\2", text
        ),
        lambda text: re.sub(r"\n( *)", tabs_and_crlf, ast.unparse(ast.parse(text))),
    ],
    ids=["reformatted", "commented", "tabs and CRLF"],
)
def test_comments_and_layout_alone_still_build(id, change):
    path = SUBJECTS[id].file
    outcome, result = forge(id, changed(stock(id), path, change))
    assert outcome.status is Status.APPLIED, outcome.drift
    assert meaning(result[path].decode()) == meaning(forged(id))


@pytest.mark.parametrize(
    ("id", "old", "new"),
    [
        ("logit-bias", "pos + 1 < min_len", "pos + 2 < min_len"),
        ("logit-bias", "pos + 1 < min_len", "pos + 1 <= min_len"),
        ("logit-bias", "+= bias", "-= bias"),
        ("logit-bias", '-float("inf")', "-1e30"),
        ("oink-dispatch", "x.dim() - 1", "x.dim() - 2"),
    ],
)
def test_changed_arithmetic_drifts(id, old, new):
    sources = changed(stock(id), SUBJECTS[id].file, lambda text: text.replace(old, new))
    outcome, _ = forge(id, sources)
    assert outcome.status is Status.DRIFTED
    assert (outcome.drift[0].file, "fingerprint" in outcome.drift[0].found) == (
        SUBJECTS[id].file,
        True,
    )
