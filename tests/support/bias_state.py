"""Run a wheel's own `LogitBiasState` and buffers, with the rest of vLLM left out."""

import importlib
import importlib.util
import inspect
import os
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch

from benchmarks.upstream_bias import TABLE_NAMES
from tests.support.bias_cases import NUM_SLOTS, VOCAB_SIZE

BUFFERS = "vllm.v1.worker.gpu.buffer_utils"
STATE = "vllm.v1.worker.gpu.sample.logit_bias"


def interpret_triton():
    """For a new process: Triton decides on import whether it interprets."""
    os.environ.update(TRITON_INTERPRET="1", CUDA_VISIBLE_DEVICES="")
    _mend_bfloat16(importlib.import_module("triton.runtime.interpreter"))
    zeros = torch.zeros  # the CPU stands for a GPU, but has no pinned memory
    torch.zeros = lambda *arguments, pin_memory=False, **options: zeros(*arguments, **options)


def _mend_bfloat16(interpreter):
    """It keeps bf16 in integers, so it truncates and compares bits. Compiled Triton does not."""
    convert, operate = interpreter._convert_float, interpreter.InterpreterBuilder.binary_op

    def round_to_nearest(values, source, target, rounding):
        if source.is_fp32() and target.is_bf16() and rounding is None:
            return torch.tensor(values).bfloat16().view(torch.int16).numpy()
        return convert(values, source, target, rounding)

    def compare_values(builder, left, right, operator):
        if left.dtype.scalar.is_bf16() and operator in (np.less, np.greater):
            left, right = (builder.cast_impl(x, interpreter.tl.float32) for x in (left, right))
        return operate(builder, left, right, operator)

    interpreter._convert_float = round_to_nearest
    interpreter.InterpreterBuilder.binary_op = compare_values


def extract(wheel: Path, folder: Path) -> Path:
    with zipfile.ZipFile(wheel) as archive:
        for name in (BUFFERS, STATE):
            archive.extract(_path(name), folder)
    return folder


def run(folder: Path, device_type: str, case, through_launcher=False) -> torch.Tensor:
    """The case's tensor once processed. Only the platform "cpu" has Triton and shared memory."""
    slots, positions = case.row_slots.to(device_type), case.positions.to(device_type)
    with _loaded(folder, device_type) as module:
        lengths = np.zeros(NUM_SLOTS, np.int32)
        is_processor = "req_states" in inspect.signature(module.LogitBiasState).parameters
        if is_processor:
            requests = SimpleNamespace(
                prompt_len=SimpleNamespace(np=lengths), max_num_reqs=NUM_SLOTS, device=device_type
            )
        state = module.LogitBiasState(
            *((None, requests) if is_processor else (NUM_SLOTS, device_type))
        )

        for step in (case.finished, case.requests):
            for request in step:
                lengths[request.slot] = request.prompt_length
                length = () if is_processor else (request.prompt_length,)
                state.add_request(request.slot, *length, request.params)
            state.apply_staged_writes()
            storage = case.storage().to(device_type)
            rows = {
                "expanded_idx_mapping": slots,
                "idx_mapping_np": np.array([r.slot for r in case.requests], np.int32),
                "pos": positions,
            }
            # Also after the first step, to leave behind whatever a batch may cache.
            logits = storage[:, :VOCAB_SIZE]
            if through_launcher:
                _launch(module, state, logits, slots, positions)
            elif is_processor:
                assert state.apply(logits, SimpleNamespace(**rows)) is logits
            else:
                state.apply_logit_bias(logits, **rows)
    return storage.cpu()


def _launch(module, state, logits, slots, positions):
    arguments = [getattr(state, name).gpu for name in TABLE_NAMES]
    if hasattr(state, "restore_when_all_masked"):
        arguments[-1:] = state.restore_when_all_masked.gpu, arguments[-1], True
    module.apply_logit_bias(logits, slots, positions, *arguments)


@contextmanager
def _loaded(folder, device_type):
    stand_ins = _stand_ins(device_type)
    names = [*stand_ins, BUFFERS, STATE]
    sys.modules.update(stand_ins)
    try:
        for name in (BUFFERS, STATE):
            spec = importlib.util.spec_from_file_location(name, folder / _path(name))
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        yield module
    finally:
        for name in names:
            sys.modules.pop(name, None)


def _stand_ins(device_type):
    def upload(data, *arguments, dtype=None, **_):
        return torch.tensor(data, dtype=dtype or arguments[0], device=device_type)

    has_triton = device_type == "cpu"
    if has_triton:
        triton = importlib.import_module("triton")
        tl = importlib.import_module("triton.language")
    else:
        triton = SimpleNamespace(jit=lambda kernel: kernel, cdiv=lambda a, b: -(-a // b))
        tl = SimpleNamespace(constexpr=None)
    platform = SimpleNamespace(
        device_type=device_type,
        is_confidential_compute=lambda: False,
        get_accelerator_view_from_cpu_tensor=lambda tensor: tensor,
    )
    return {
        "vllm._forge": importlib.import_module("forge_transforms.hpu.runtime"),
        "vllm._forge.sampling": importlib.import_module("forge_transforms.hpu.runtime.sampling"),
        "vllm.logger": mock.Mock(),
        "vllm.platforms": SimpleNamespace(current_platform=platform),
        "vllm.sampling_params": SimpleNamespace(SamplingParams=None),
        "vllm.triton_utils": SimpleNamespace(triton=triton, tl=tl),
        "vllm.utils.platform_utils": SimpleNamespace(
            is_uva_available=lambda: has_triton, is_pin_memory_available=lambda: has_triton
        ),
        "vllm.utils.torch_utils": SimpleNamespace(
            async_tensor_h2d=upload,
            get_accelerator_view_from_cpu_tensor=lambda tensor: tensor,
            TORCH_DTYPE_TO_ARRAY_TYPECODE={torch.int32: "i", torch.float32: "f"},
        ),
        "vllm.v1.conf_compute_utils": mock.Mock(),
        "vllm.v1.worker.gpu.sample.logits_processor.interface": SimpleNamespace(
            LogitsProcessor=object, LogitsContext=None, LogitsProcRequestState=None
        ),
    }


def _path(module):
    return module.replace(".", "/") + ".py"
