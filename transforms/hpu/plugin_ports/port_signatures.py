"""Parameters and abstract methods that vLLM's classes have gained or lost."""

import ast
from functools import partial

import libcst as cst

from forge import Context, Example, Transform, syntax

from ..rules import porting
from ..rules.runner import RUNNER_FILE, SCHEDULER_OUTPUT, add_methods

COMMUNICATOR = "vllm_gaudi/distributed/device_communicators/hpu_communicator.py"
BACKENDS = ("vllm_gaudi/attention/backends/hpu_attn.py", "vllm_gaudi/v1/attention/backends/*")
PUNICA = "vllm_gaudi/lora/punica_wrapper/punica_hpu.py"

_COMMUNICATOR_BASE = (
    "vllm.distributed.device_communicators.base_device_communicator.DeviceCommunicatorBase"
)
_BLOCK_SIZES = "get_supported_kernel_block_sizes"
_FULL_LINEAR = """
def apply_lora_full_linear(self, y, x, weight_stacked, bias_stacked, module_enabled):
    raise NotImplementedError("Adapters of a classifier are not supported on Gaudi.")
"""
_CONNECTOR_OUTPUT = """
def get_kv_connector_output(self):
    return self._model_runner_output.kv_connector_output
"""
DROPPED = {
    SCHEDULER_OUTPUT: "num_common_prefix_blocks",
    "vllm.multimodal.processing.inputs.ProcessorInputs": "tokenization_kwargs",
}
# vLLM's abstract method, then the plugin's file, the method that it goes after, and its code.
ABSTRACT = {
    "vllm.lora.punica_wrapper.punica_base.PunicaWrapperABC.apply_lora_full_linear": (
        PUNICA,
        "PunicaWrapperHPU.add_lora_logits",
        _FULL_LINEAR,
    ),
    "vllm.v1.outputs.AsyncModelRunnerOutput.get_kv_connector_output": (
        RUNNER_FILE,
        "AsyncHPUModelRunnerOutput.get_output",
        _CONNECTOR_OUTPUT,
    ),
}


def rewrite(context: Context) -> None:
    context.each(_pass_all2all_on, _take_the_spec, _implement, _drop_keywords)
    context.not_needed("vLLM's base classes ask nothing new of the plugin's")


def _pass_all2all_on(context: Context) -> None:
    if porting.takes(context, _COMMUNICATOR_BASE, "use_all2all"):
        file = context.file(COMMUNICATOR)
        constructor = file.function("HpuCommunicator.__init__")
        if "use_all2all" not in syntax.parameters(constructor):
            base = file.one("super().__init__($*_)", constructor)
            base.replace(
                lambda it: porting.with_keyword(it, "use_all2all", cst.Name("use_all2all"))
            )
            change = partial(porting.with_parameter, name="use_all2all", default="False")
            file.replace(constructor, change)


def _take_the_spec(context: Context) -> None:
    base = f"vllm.v1.attention.backend.AttentionBackend.{_BLOCK_SIZES}"
    if porting.takes(context, base, "kv_cache_spec"):
        change = partial(porting.with_parameter, name="kv_cache_spec", default="None")
        for file in context.files(f"def {_BLOCK_SIZES}"):
            for method in file.near(ast.FunctionDef, f"def {_BLOCK_SIZES}"):
                if method.name == _BLOCK_SIZES and not syntax.parameters(method):
                    file.replace(method, change)


def _implement(context: Context) -> None:
    for abstract, (path, after, code) in ABSTRACT.items():
        module, kind = path.removesuffix(".py").replace("/", "."), after.partition(".")[0]
        if context.has(abstract):
            file = context.file(path)
            if not file.near(ast.FunctionDef, f"def {abstract.rpartition('.')[2]}"):
                add_methods(file, file.function(after), code)
                context.needs(f"{module}.{kind}", *["_model_runner_output"] * (path == RUNNER_FILE))


def _drop_keywords(context: Context) -> None:
    for function, name in DROPPED.items():
        if context.signature(function) and not porting.takes(context, function, name):
            file = context.file(RUNNER_FILE)
            for call in porting.calls_with(file, function, name):
                file.replace(call, partial(porting.without_keyword, name=name))


TRANSFORM = Transform(
    id="port-signatures",
    summary="Give the plugin's classes the parameters and methods that vLLM's have gained",
    fault="TypeError: HpuCommunicator.__init__() got an unexpected keyword argument 'use_all2all'",
    why="The plugin's subclasses were written for earlier base classes.",
    change="They take the new parameters, and implement the new abstract methods.",
    retire="When Intel releases a plugin for this vLLM.",
    example=Example(
        path=BACKENDS[0],
        before="""
            class Backend:
                @staticmethod
                def get_supported_kernel_block_sizes():
                    return [128]
        """,
        after="""
            class Backend:
                @staticmethod
                def get_supported_kernel_block_sizes(kv_cache_spec=None):
                    return [128]
        """,
    ),
    files=(*BACKENDS, COMMUNICATOR, PUNICA, RUNNER_FILE),
    rewrite=rewrite,
)
