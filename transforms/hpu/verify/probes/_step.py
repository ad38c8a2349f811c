"""Run a step of the plugin's model runner with no model, up to a call that is of interest."""

import contextlib
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any
from unittest import mock

import torch

from . import expect


class _Runner:
    """Has a mock for each method and public attribute that it was not given."""

    def __init__(self, real: type, **given: object) -> None:
        vars(self).update(given, real=real)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and not hasattr(self.real, name):
            raise AttributeError(name)
        return vars(self).setdefault(name, mock.MagicMock())


class _Reached(Exception):
    pass


@contextlib.contextmanager
def one_step(
    batch: Any, logits: torch.Tensor, prompts: Sequence[str] = (), drafts: object = None
) -> Iterator[Any]:
    """A runner that decodes the first request of `batch`. Each forward pass gives `logits`."""
    from vllm_gaudi.v1.worker import hpu_model_runner

    runner = _Runner(
        hpu_model_runner.HPUModelRunner,
        requests=batch.requests,
        input_batch=batch.input_batch,
        warmup_mode=True,  # which leaves the KV connectors out
        unified_attn=False,
        is_driver_worker=False,
    )
    runner._get_prompts_and_decodes.return_value = SimpleNamespace(
        decode_req_ids=batch.input_batch.req_ids[:1], prompt_req_ids=list(prompts)
    )
    prefills, decodes = mock.MagicMock(), mock.MagicMock(spec_decode_metadata=drafts)
    runner._prepare_inputs.return_value = (prefills, None), (decodes, None)
    runner._execute_model_generic.return_value = None, None, None, logits
    for method in (runner._configure_lora, runner._get_model_mm_inputs, runner._run_sampling):
        method.return_value = mock.MagicMock(), mock.MagicMock()
    # A prefill's request ids, five inputs of the model, and the requests that get logits.
    fields = [prompts], *[[mock.MagicMock()]] * 5, [prompts]
    helpers: dict[str, Any] = {
        "shallow_tuple": lambda data: fields,
        "ensure_decodes_first": mock.Mock(),
    }
    with mock.patch.multiple(hpu_model_runner, create=True, **helpers):
        yield runner


def arguments_of(runner: Any, method: str, grammar: object = None) -> tuple[Any, ...]:
    """Sample until the runner calls that method."""
    called = getattr(runner, method)
    called.side_effect = _Reached
    with contextlib.suppress(_Reached):
        runner.real.sample_tokens(runner, grammar)
    expect(called.called, f"the plugin's sample_tokens did not call {method}")
    return tuple(called.call_args.args)
