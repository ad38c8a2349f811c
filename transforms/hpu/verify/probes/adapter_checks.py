"""A request whose adapter does not load is refused before it reaches the engine."""

from unittest import mock

from . import expect
from ._support import has_module


def probe() -> None:
    from vllm import LLMEngine, SamplingParams
    from vllm.lora.request import LoRARequest

    engine = mock.MagicMock(_loaded_adapters=set())
    engine.add_lora.side_effect = RuntimeError("no weights")
    request = engine.input_processor.process_inputs.return_value
    request.lora_request, request.params = LoRARequest("broken", 1, "folder"), SamplingParams()
    if has_module("vllm._forge.adapter_checks"):  # as if the worker could add adapters
        mock.patch("vllm._forge.adapter_checks._can_add", return_value=True).start()
    try:
        LLMEngine.add_request(engine, "a", {"prompt_token_ids": [1]}, request.params)
    except ValueError as error:
        expect("broken" in str(error), f"the request fails without its adapter's name: {error}")
    expect(not engine.engine_core.add_request.called, "the engine gets the request")
