"""The plugin imports all of its features at start. Those without a port are refused by name."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatch

from forge import Context, Editor, Example, Transform, syntax

from ..rules import features, porting
from ..rules.porting import MODELS_FILE
from ..rules.runner import RUNNER_FILE, add_methods

PACKAGE_FILE = "vllm_gaudi/__init__.py"
MULTI_MODEL_SERVER = "vllm_gaudi/entrypoints/openai/multi_model_api_server.py"

PORTED = (features.EIGHT_BITS, features.TOOL_PARSERS)
REFUSED = [name for name in features.FEATURES if name not in PORTED]
# The Transformers backend serves these, once vLLM has no model of its own for them.
PLAIN_MODELS = {
    "vllm_gaudi.models.gpt_bigcode": "vllm.model_executor.models.gpt_bigcode",
    "vllm_gaudi.models.hunyuan_v1": "vllm.model_executor.models.hunyuan_v1",
    "vllm_gaudi.models.seed_oss": "vllm.model_executor.models.seed_oss",
    "vllm_gaudi.models.starcoder2": "vllm.model_executor.models.starcoder2",
}
# What the runner imports for a refused feature alone.
UNUSED_CLASSES = (
    "vllm.v1.spec_decode.eagle.EagleProposer",
    "vllm.v1.worker.kv_connector_model_runner_mixin.KVConnectorModelRunnerMixin",
)
READ_BY_HELPERS = {
    "vllm.config.model.ModelConfig": (
        "architectures use_mla is_hybrid is_attention_free is_multimodal_model quantization"
    ),
    "vllm.config.cache.CacheConfig": "cache_dtype kv_offloading_size",
    "vllm.config.vllm.VllmConfig": "kv_transfer_config ec_transfer_config speculative_config",
    "vllm.platforms.interface.Platform": "verify_quantization(cls,quant)",
}
_LLAMA4, _QWEN = "vllm_gaudi.models.llama4", "vllm_gaudi.models.qwen3_next"
_VERIFY_QUANTIZATION = """
@classmethod
def verify_quantization(cls, quant: str) -> None:
    {unported}.check_quantization(quant, "{release}")
"""


def rewrite(context: Context) -> None:
    if not porting.is_outgrown(context):
        context.not_needed(porting.FITS)
        return
    context.each(_load_only_ported, _refuse_at_start, _refuse_multi_model, _spare_the_runner)
    for feature in REFUSED:
        context.refuse(feature, f"not ported; the plugin has it with vLLM {context.main.made_for}")
    for owner, members in READ_BY_HELPERS.items():
        context.needs(owner, *members.split())


def _feature_of(module: str) -> str | None:
    for feature, patterns in features.FEATURES.items():
        if any(fnmatch(module, pattern) for pattern in patterns):
            return feature
    return None


def _load_only_ported(context: Context) -> None:
    package, models = context.file(PACKAGE_FILE), context.file(MODELS_FILE)
    for file in (package, models):
        for statement in file.near(ast.Import, "vllm_gaudi."):
            module = statement.names[0].name
            if (feature := _feature_of(module)) in PORTED:
                file.replace(statement, f'$unported.load("{feature}", "{module}")')
            elif feature:
                file.remove(statement)
    for imported in models.near(ast.ImportFrom, "vllm_gaudi."):
        if _feature_of(str(imported.module)):
            models.remove(imported)
    for registration, _, _ in _overrides(models):
        models.remove(registration)


def _overrides(file: Editor) -> Iterator[tuple[ast.stmt, str, str]]:
    """The registrations of models that have no port: each with its architecture and module."""
    for call in file.find("$_.register_model($*_)"):
        match call.node.args:
            case [ast.Constant(str(name)), ast.Constant(str(home))]:
                if _feature_of(module := home.partition(":")[0]):
                    yield call.statement, name, module


def _refuse_at_start(context: Context) -> None:
    file, release = context.file(porting.PLATFORM_FILE), context.main.made_for
    architectures = [
        name
        for _, name, module in _overrides(context.file(MODELS_FILE))
        if _feature_of(module) == features.OVERRIDES
        and (module not in PLAIN_MODELS or context.has(PLAIN_MODELS[module]))
    ]
    hook = file.function("HpuPlatform.check_and_update_config")
    check = f'$unported.check_config($config, "{release}", overridden={sorted(architectures)})'
    # After `plugin-refusals`, which names what no release has.
    file.insert_after(syntax.body(hook)[0], check, config=syntax.parameters(hook)[1])
    code = _VERIFY_QUANTIZATION.format(unported=file.runtime("unported"), release=release)
    add_methods(file, file.function("HpuPlatform.get_punica_wrapper"), code)


def _refuse_multi_model(context: Context) -> None:
    refusal = f'$unported.refuse("{features.MULTI_MODEL}", "{context.main.made_for}")'
    file = context.file(PACKAGE_FILE)
    for patch in file.near(ast.ImportFrom, "install_engine_core_patch"):
        file.insert_before(patch, refusal)
    if context.exists(MULTI_MODEL_SERVER):
        server = context.file(MULTI_MODEL_SERVER)
        imports = [it for it in server.tree.body if isinstance(it, ast.ImportFrom)]
        first = next(it for it in imports if str(it.module).startswith("vllm"))
        # Above the imports that would fail, so the helper's own cannot be left to forge.
        server.insert_before(first, f"from vllm._forge import unported\n{refusal[1:]}")


def _spare_the_runner(context: Context) -> None:
    """It imports the code of some models for all of them."""
    file = context.file(RUNNER_FILE)
    gone = [name for name in UNUSED_CLASSES if not context.has(name)]
    file.move_imports(dict.fromkeys(gone, "vllm._forge.unported.Absent"))
    patches = file.function("apply_model_specific_patches")
    file.one("_init_mamba_split_weights($_)", patches).remove()
    file.one(f"{_LLAMA4}.is_hpu_llama4_model($_)", patches).replace("False")
    file.one(f"if $_:\n    {_LLAMA4}.apply_hpu_llama4_post_load_patches($_)", patches).remove()
    fix = file.one(f"{_QWEN}.apply_hpu_qwen3_residual_fix($_)", patches)
    for statement in syntax.find(patches, ast.ImportFrom):
        if statement.module == _QWEN:
            fix.insert_before("$it", it=statement)
        file.remove(statement)


TRANSFORM = Transform(
    id="port-features",
    summary="Refuse by name the plugin's features that are not ported to this vLLM",
    fault="An ImportError in one optional module of the plugin stops every model.",
    why=(
        "The plugin imports all of its features at start. Leaving one out is not enough, since "
        "vLLM's CUDA code would take its place."
    ),
    change=(
        "Only ported features are imported. An engine that needs another does not start, and "
        "names the release that has it."
    ),
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=PACKAGE_FILE,
        before="""
            def register_ops():
                import vllm_gaudi.attention.oot_mla
                import vllm_gaudi.ops.hpu_layernorm
        """,
        after="""
            def register_ops():
                import vllm_gaudi.ops.hpu_layernorm
        """,
    ),
    files=(PACKAGE_FILE, MODELS_FILE, MULTI_MODEL_SERVER, RUNNER_FILE, porting.PLATFORM_FILE),
    rewrite=rewrite,
)
