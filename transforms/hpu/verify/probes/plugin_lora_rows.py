"""LoRA's masks fit merged prompts, partial chunks, draft tokens and idle ranks."""

import contextlib
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from . import expect
from ._stand_in import bare_runner
from ._step import arguments_of, one_step

# Each request has the adapter of its own number, in the slot of that number.
_SCHEDULED = {"1": 3, "2": 2}


def probe_merged_prompts() -> None:
    from vllm_gaudi.v1.worker import hpu_model_runner

    tokens = torch.zeros(1, 6, dtype=torch.int32, device="hpu")
    # A prefill's requests, lengths, tokens, three more inputs, and the requests that get logits.
    fields = [["1", "2"]], [None], [tokens], [None], [None], [None], [["1"]]
    with (
        _stepping(prompts=["1", "2"]) as runner,
        mock.patch.object(hpu_model_runner, "shallow_tuple", return_value=fields),
    ):
        *_, of_logits, of_tokens = arguments_of(runner, "_execute_model_generic")
    expect(_adapters(of_tokens) == [1, 1, 1, 2, 2, 0], "merged prompts get the wrong adapters")
    expect(_adapters(of_logits) == [1], "a partial chunk has a row in the mask for the logits")


def probe_draft_tokens() -> None:
    with _stepping() as runner:
        _, (decodes, _) = runner._prepare_inputs.return_value
        decodes.token_ids = torch.zeros(6, 1, dtype=torch.int32, device="hpu")
        *_, of_logits, of_tokens = arguments_of(runner, "_execute_model_generic")
    for mask in (of_tokens, of_logits):
        expect(_adapters(mask) == [1, 1, 1, 0, 0, 0], "draft tokens get the wrong adapter")


def probe_idle_rank() -> None:
    from vllm_gaudi.v1.worker import hpu_model_runner

    runner = mock.MagicMock(**vars(_runner()), use_aux_hidden_state_outputs=False)
    tokens, rows = torch.zeros(2, 3, device="hpu"), torch.zeros(2, device="hpu")
    forward = hpu_model_runner.HPUModelRunner._execute_model_generic
    forward(runner, tokens, None, mock.MagicMock(), rows, None, None, None)
    mask = runner.model.forward.call_args.kwargs["lora_mask"]
    expect(mask is not None and _adapters(mask) == [0] * 6, "an idle rank runs LoRA with no mask")


def _runner() -> Any:
    manager = mock.MagicMock()
    manager._adapter_manager.lora_index_to_id = [1, 2]
    adapters = {name: SimpleNamespace(lora_int_id=int(name)) for name in _SCHEDULED}
    return bare_runner(
        lora_config=SimpleNamespace(max_loras=2, max_lora_rank=1, lora_dtype=torch.float32),
        lora_manager=manager,
        set_active_loras=mock.Mock(),
        requests={name: SimpleNamespace(lora_request=it) for name, it in adapters.items()},
        input_batch=mock.MagicMock(req_ids=list(_SCHEDULED)),
    )


@contextlib.contextmanager
def _stepping(**work: Any) -> Iterator[Any]:
    real = _runner()
    with one_step(real, torch.zeros(1, 8, device="hpu"), **work) as runner:
        runner._configure_lora = real._configure_lora
        runner.scheduler_output.num_scheduled_tokens = _SCHEDULED
        yield runner


def _adapters(mask: torch.Tensor) -> list[int]:
    return [int(first + 2 * second) for first, second in mask.tolist()]
