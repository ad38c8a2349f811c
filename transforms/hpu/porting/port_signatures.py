"""Parameters and abstract methods that vLLM's classes have gained or lost."""

import ast
from functools import partial

from forge import Context, syntax

from ..recipes import (
    RUNNER,
    Implement,
    Needs,
    PassOnNew,
    Patch,
    Place,
    Unless,
    When,
    has,
    lost,
    recipe,
    takes,
)
from ..recipes.signatures import with_parameter
from ..rules.decodes import rebuilds_decodes
from .moves import is_outgrown

BACKENDS = ("vllm_gaudi/attention/backends/hpu_attn.py", "vllm_gaudi/v1/attention/backends/*")
COMMUNICATOR = Place(
    "vllm_gaudi/distributed/device_communicators/hpu_communicator.py", "HpuCommunicator"
)
TENSORS = Place("vllm_gaudi/ops/hpu_compressed_tensors.py", "HPUCompressedTensorsConfig")
PUNICA = Place("vllm_gaudi/lora/punica_wrapper/punica_hpu.py", "PunicaWrapperHPU")
ASYNC_OUTPUT = RUNNER.module / "AsyncHPUModelRunnerOutput"

_BLOCK_SIZES = "get_supported_kernel_block_sizes"
_FULL_LINEAR = """
def apply_lora_full_linear(self, y, x, weight_stacked, bias_stacked, module_enabled):
    raise NotImplementedError("Adapters of a classifier are not supported on Gaudi.")
"""
_ANSWER_FOR_CONNECTORS = [
    Implement(
        ASYNC_OUTPUT / "get_output",
        """
        def get_kv_connector_output(self):
            return self._model_runner_output.kv_connector_output
        """,
    ),
    Needs(ASYNC_OUTPUT, "_model_runner_output"),
]
_PROCESSOR = "vllm.multimodal.processing.processor.BaseMultiModalProcessor"
_INPUTS = "vllm.multimodal.processing.inputs.ProcessorInputs"


def _take_the_spec(context: Context) -> None:
    change = partial(with_parameter, parameter=("kv_cache_spec", "None"))
    for file in context.files(f"def {_BLOCK_SIZES}"):
        for method in file.near(ast.FunctionDef, f"def {_BLOCK_SIZES}"):
            if method.name == _BLOCK_SIZES and not syntax.parameters(method):
                file.replace(method, change)


def _drop_tokenization(context: Context) -> None:
    if context.signature(_INPUTS) and not takes(_INPUTS, "tokenization_kwargs")(context):
        file = context.file(RUNNER.path)
        for keyword in (it for call in file.calls(_INPUTS) for it in call.keywords):
            if keyword.arg == "tokenization_kwargs":
                file.remove_item(keyword)


TRANSFORM = recipe(
    id="port-signatures",
    summary="Give the plugin's classes the parameters and methods that vLLM's have gained",
    fault="TypeError: HpuCommunicator.__init__() got an unexpected keyword argument 'use_all2all'",
    why="The plugin's subclasses were written for earlier base classes.",
    change="They take the new parameters, and implement the new abstract methods.",
    not_needed="vLLM's base classes ask nothing new of the plugin's",
    files=BACKENDS,
    rules=[
        # The classes that vLLM constructs, and whose constructors list their parameters.
        When(is_outgrown, PassOnNew(COMMUNICATOR), PassOnNew(TENSORS)),
        When(
            takes(f"vllm.v1.attention.backend.AttentionBackend.{_BLOCK_SIZES}", "kv_cache_spec"),
            _take_the_spec,
        ),
        When(
            has("vllm.lora.punica_wrapper.punica_base.PunicaWrapperABC.apply_lora_full_linear"),
            Implement(PUNICA / "add_lora_logits", _FULL_LINEAR),
        ),
        When(
            has("vllm.v1.outputs.AsyncModelRunnerOutput.get_kv_connector_output"),
            Unless(rebuilds_decodes, *_ANSWER_FOR_CONNECTORS),
        ),
        _drop_tokenization,
        When(
            lost("vllm.multimodal.registry.MultiModalRegistry", "get_dummy_mm_inputs"),
            Patch(
                RUNNER / "_get_dummy_mm_inputs_with_options",
                """
                - self.mm_registry.get_dummy_mm_inputs($_, mm_counts=$counts, processor=$processor)
                + $processor.get_dummy_mm_inputs($counts)
                """,
            ),
            Needs(_PROCESSOR, "get_dummy_mm_inputs(self,mm_counts,...)"),
        ),
    ],
)
