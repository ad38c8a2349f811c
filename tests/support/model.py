"""The small real model that the tests generate with."""

from functools import cache
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download

from tests.support.releases import CACHE

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = (
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)


@cache
def real_model() -> Path:
    """Its folder. Given the name, vLLM asks for one commit, which a mirror of `main` may lack."""
    folder = CACHE / "models" / NAME
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        for file in FILES:
            if not (folder / file).exists():
                hf_hub_download(NAME, file, local_dir=folder)
    return folder
