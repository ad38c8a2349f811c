"""The plugin imports all of its features at start. Those without a port are refused by name."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatch

from forge import Context, Editor, syntax

from ...porting.moves import FITS, is_outgrown
from ...recipes import MODELS, PACKAGE, PLATFORM, WORKER, Extend, Needs, When, recipe
from ...recipes.hooking import add_methods
from ...rules import features
from .refused_code import WITHOUT_REFUSED_CODE

MULTI_MODEL_SERVER = "vllm_gaudi/entrypoints/openai/multi_model_api_server.py"

PORTED = (
    *(features.EIGHT_BITS, features.HYBRIDS, features.MLA),
    *(features.MULTIMODAL, features.TOOL_PARSERS),
)
REFUSED = [name for name in features.FEATURES if name not in PORTED]
# vLLM's own model serves in place of each other override. Its model for this one needs a GPU.
WITHOUT_STAND_IN = ("vllm_gaudi.models.minimax_m3",)
_VERIFY_QUANTIZATION = """
@classmethod
def verify_quantization(cls, quant: str) -> None:
    {unported}.check_quantization(quant, "{release}")
"""


def _feature_of(module: str) -> str | None:
    for feature, patterns in features.FEATURES.items():
        if any(fnmatch(module, pattern) for pattern in patterns):
            return feature
    return None


def _load_only_ported(context: Context) -> None:
    package, models = context.file(PACKAGE.path), context.file(MODELS.path)
    going = {package: [], models: [registration for registration, _, _ in _overrides(models)]}
    going[models] += [
        it for it in models.near(ast.ImportFrom, "vllm_gaudi.") if _feature_of(str(it.module))
    ]
    for file, statements in going.items():
        for statement in file.near(ast.Import, "vllm_gaudi."):
            module, outer = statement.names[0].name, file.parent(statement)
            if (feature := _feature_of(module)) in PORTED:
                file.replace(statement, f'$unported.load("{feature}", "{module}")')
            elif feature and isinstance(outer, ast.If) and outer.body == [statement]:
                statements.append(outer)
            elif feature:
                statements.append(statement)
        file.remove(*statements, with_comments=True)


def _overrides(file: Editor) -> Iterator[tuple[ast.stmt, str, str]]:
    """The registrations of models that have no port: each with its architecture and module."""
    for call in file.find("$_.register_model($*_)"):
        match call.node.args:
            case [ast.Constant(str(name)), ast.Constant(str(home))]:
                if _feature_of(module := home.partition(":")[0]):
                    yield call.statement, name, module


def _refuse_at_start(context: Context) -> None:
    file, release = context.file(PLATFORM.path), context.main.made_for
    architectures = [
        name
        for _, name, module in _overrides(context.file(MODELS.path))
        if module in WITHOUT_STAND_IN
    ]
    hook = file.function("HpuPlatform.check_and_update_config")
    check = f'$unported.check_config($config, "{release}", overridden={sorted(architectures)})'
    # After `plugin-refusals`, which names what no release has.
    file.insert_after(syntax.body(hook)[0], check, config=syntax.parameters(hook)[1])
    code = _VERIFY_QUANTIZATION.format(
        unported=file.runtime("plugin.refusals.unported"), release=release
    )
    add_methods(file, file.function("HpuPlatform.get_punica_wrapper"), code)


def _refuse_multi_model(context: Context) -> None:
    refusal = f'$unported.refuse("{features.MULTI_MODEL}", "{context.main.made_for}")'
    file = context.file(PACKAGE.path)
    for patch in file.near(ast.ImportFrom, "install_engine_core_patch"):
        file.replace(patch, refusal)
        for call in file.calls(f"{patch.module}.install_engine_core_patch"):
            file.remove(file.statement(call))
    if context.exists(MULTI_MODEL_SERVER):
        server = context.file(MULTI_MODEL_SERVER)
        *others, last = server.tree.body[ast.get_docstring(server.tree) is not None :]
        server.remove(*others, with_comments=True)
        server.replace(last, f"from vllm._forge.plugin.refusals import unported\n\n{refusal[1:]}")


def _declare(context: Context) -> None:
    for feature in REFUSED:
        had = f"not ported; the plugin has it with vLLM {context.main.made_for}"
        context.refuse(feature, had if features.FEATURES[feature] else "the plugin never had it")


TRANSFORM = recipe(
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
    not_needed=FITS,
    files=(PACKAGE.path, MODELS.path, PLATFORM.path, MULTI_MODEL_SERVER),
    rules=[
        When(
            is_outgrown,
            _load_only_ported,
            _refuse_at_start,
            _refuse_multi_model,
            _declare,
            Extend(WORKER, "refusals.calls.RefusesCalls"),
            Needs("vllm.platforms.interface.Platform", "verify_quantization(cls,quant)"),
            *WITHOUT_REFUSED_CODE,
        ),
    ],
)
