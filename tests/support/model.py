"""The small real models that the tests generate with."""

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
VISION_FILES = (
    "added_tokens.json",
    "chat_template.json",
    "preprocessor_config.json",
    "processor_config.json",
)


def real_vision_model() -> Path:
    return real_model("HuggingFaceTB/SmolVLM-256M-Instruct", FILES + VISION_FILES)


@cache
def real_model(name=NAME, files=FILES) -> Path:
    """Its folder. Given the name, vLLM asks for one commit, which a mirror of `main` may lack."""
    folder = CACHE / "models" / name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        for file in files:
            if not (folder / file).exists():
                hf_hub_download(name, file, local_dir=folder)
    return folder
