"""What each unsupported model, setting and request is told, or null if it is accepted: FOLDER."""

import json
import sys
from pathlib import Path

import torch
import transformers
from tiny_models import VOCABULARY, WIDTH, make_model
from vllm import EngineArgs, PoolingParams, SamplingParams
from vllm.platforms import current_platform
from vllm.pooling_params import LateInteractionParams

REPLICAS = {"data_parallel_size": 2, "enable_expert_parallel": True}
STARTS = {
    "plain": ("llama", {}),
    "pipeline-parallel-size": ("llama", {"pipeline_parallel_size": 2}),
    "enable-return-routed-experts": ("llama", {"enable_return_routed_experts": True}),
    "pooling model with experts": ("mixtral", {"runner": "pooling", **REPLICAS}),
    "LoRA for pooling": ("llama", {"runner": "pooling", "enable_lora": True}),
    "Encoder-decoder": ("whisper", {}),
    "ALiBi": ("bloom", {}),
    "sliding window": ("mistral", {}),
    "within the window": ("mistral", {"max_model_len": 128}),
}
TOKENS = {"type": "token", "prompt_token_ids": [5, VOCABULARY - 1]}
EMBEDS = {"type": "embeds", "prompt_embeds": torch.zeros(2, WIDTH)}
IMAGE = {"type": "multimodal", "prompt_token_ids": [5], "mm_placeholders": {"image": [object()]}}
LATE = LateInteractionParams(mode="cache_query", query_key="query")
REQUESTS = {
    "ordinary": (TOKENS, SamplingParams(seed=1, min_tokens=2, stop_token_ids=[7], stop="a")),
    "prompt_embeds": (EMBEDS, SamplingParams()),
    "routed_experts_prompt_start": (TOKENS, SamplingParams(routed_experts_prompt_start=1)),
    "images": (IMAGE, PoolingParams()),
    "Late interaction": (TOKENS, PoolingParams(late_interaction_params=LATE)),
}


def refusal(attempt, *arguments):
    try:
        attempt(*arguments)
    except ValueError as error:
        return str(error)
    return None


def main(folder):
    for kind in ("llama", "bloom", "mixtral"):
        make_model(folder / kind, kind)
    make_model(folder / "mistral", "mistral", sliding_window=128)
    whisper = transformers.WhisperConfig(vocab_size=VOCABULARY)
    whisper.architectures = ["WhisperForConditionalGeneration"]
    whisper.save_pretrained(folder / "whisper")
    transformers.WhisperFeatureExtractor().save_pretrained(folder / "whisper")

    def start(kind, settings):
        settings = {"max_model_len": 256, "skip_tokenizer_init": True} | settings
        EngineArgs(str(folder / kind), **settings).create_engine_config()

    told = {case: refusal(start, *given) for case, given in STARTS.items()}
    check = current_platform.validate_request
    return told | {case: refusal(check, *request) for case, request in REQUESTS.items()}


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]))))
