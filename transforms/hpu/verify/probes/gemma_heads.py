"""vLLM reads the two sizes of Gemma 4's heads from its config."""

import json
import tempfile
from pathlib import Path

from . import NotNeeded, expect
from ._support import has_module, inspect_models_here

_CONFIG = {"model_type": "gemma4_text", "architectures": ["Gemma4ForCausalLM"]}


def probe() -> None:
    from transformers import CONFIG_MAPPING
    from vllm.config import ModelConfig

    if not has_module("vllm.model_executor.models.gemma4") or "gemma4" not in CONFIG_MAPPING:
        raise NotNeeded("this vLLM, or its transformers, has no Gemma 4")
    inspect_models_here()
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"head_dim": 64, "global_head_dim": 128}
        Path(folder, "config.json").write_text(json.dumps(_CONFIG | sizes))
        largest = ModelConfig(folder, skip_tokenizer_init=True).get_head_size()
    expect(largest == 128, f"Gemma 4's largest heads are taken to be of size {largest}, not 128")
