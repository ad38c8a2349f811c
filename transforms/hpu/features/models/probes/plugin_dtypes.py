"""The adapters of a checkpoint of float16 get the type in which the model runs."""

import tempfile

from ....verify.probes import expect
from ....verify.probes._support import inspect_models_here


def probe() -> None:
    from transformers import LlamaConfig
    from vllm import EngineArgs

    inspect_models_here()
    with tempfile.TemporaryDirectory() as folder:
        LlamaConfig(architectures=["LlamaForCausalLM"]).save_pretrained(folder)
        arguments = EngineArgs(folder, dtype="float16", enable_lora=True, skip_tokenizer_init=True)
        config = arguments.create_engine_config()
    model, adapters = config.model_config.dtype, config.lora_config.lora_dtype
    expect(adapters == model, f"the model is of {model}, and its adapters are of {adapters}")
