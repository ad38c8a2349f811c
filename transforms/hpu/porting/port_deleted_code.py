"""Modules that the plugin's runner is built on, and that vLLM has deleted."""

from forge import Context, Example, Transform

from ..recipes import BATCH, RUNNER, lost, takes
from .moves import redirect

PACKAGE = "vllm_gaudi._carried"
_PROCESSORS = "vllm.v1.sample.logits_processor"
_TORCH_UTILS = "vllm.utils.torch_utils"
_BLOCK_TABLE = "vllm.v1.worker.block_table"

# Each module with the names that the plugin takes from it.
CARRIED = {
    _BLOCK_TABLE: ["MultiGroupBlockTable"],
    "vllm.utils.collection_utils": ["swap_dict_values"],
    "vllm.v1.sample.metadata": ["SamplingMetadata"],
    "vllm.v1.sample.thinking_budget_state": ["ThinkingBudgetStateHolder"],
    f"{_PROCESSORS}.interface": ["BatchUpdate"],
    f"{_PROCESSORS}.state": ["BatchUpdateBuilder", "LogitsProcessors"],
    "vllm.v1.spec_decode.metadata": ["SpecDecodeMetadata"],
    "vllm.v1.spec_decode.ngram_proposer": ["NgramProposer"],
}


def rewrite(context: Context) -> None:
    homes = {module: _home(module) for module in CARRIED if _is_lost(context, module)}
    if not homes:
        context.not_needed("vLLM has the modules that the plugin's runner is built on")
        return
    moves = {
        f"{old}.{name}": f"{new}.{name}" for old, new in homes.items() for name in CARRIED[old]
    }
    # The package of the logits processors passes on the names of its modules.
    exported = {old.replace(".state.", "."): new for old, new in moves.items() if ".state." in old}
    redirect(context, moves | exported)
    if lost(_TORCH_UTILS, "make_tensor_with_pad")(context):
        _pad_without_vllm(context)
    context.add(f"{_path(PACKAGE)}/__init__.py", '"""Modules of an earlier vLLM."""\n')
    context.carry(context.main.made_for, homes)
    for home in homes.values():
        context.file(f"{_path(home)}.py").move_imports(exported)


def _pad_without_vllm(context: Context) -> None:
    """The plugin has a function of its own for this, which it used to put in place of vLLM's."""
    for file in context.files("def make_tensor_with_pad_hpu"):
        for patch in file.find("$_.make_tensor_with_pad = make_tensor_with_pad_hpu"):
            patch.remove()
        for call in file.calls(f"{_TORCH_UTILS}.make_tensor_with_pad"):
            file.replace(call.func, "make_tensor_with_pad_hpu")
        file.remove_unused_imports()


def _is_lost(context: Context, module: str) -> bool:
    """Only a vLLM without the runner that they served has lost them. Earlier ones had others."""
    if lost("vllm.v1.sample", "sampler")(context):
        return not all(context.has(f"{module}.{name}") for name in CARRIED[module])
    table = f"{module}.MultiGroupBlockTable"
    is_table = module == _BLOCK_TABLE and context.has(table)
    return is_table and not takes(table, "kernel_block_sizes")(context)


def _home(module: str) -> str:
    return f"{PACKAGE}.{'_'.join(module.split('.')[-2:])}"


def _path(module: str) -> str:
    return module.replace(".", "/")


TRANSFORM = Transform(
    id="port-deleted-code",
    summary="Carry the modules that vLLM has deleted from the release that the plugin was made for",
    fault="ModuleNotFoundError: No module named 'vllm.v1.worker.block_table'",
    why="vLLM has deleted its first model runner, with which the plugin's shared this code.",
    change=f"The modules go into `{PACKAGE}`, with only their imports changed.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=BATCH.path,
        before="from vllm.v1.worker.block_table import MultiGroupBlockTable\n",
        after="from vllm_gaudi._carried.worker_block_table import MultiGroupBlockTable\n",
    ),
    files=(BATCH.path, RUNNER.path, "vllm_gaudi/utils.py"),
    rewrite=rewrite,
)
