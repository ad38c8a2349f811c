"""Make a model's twin from its config, and compute what the twin should answer."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

import torch
import transformers

from ..serving.models import adapt, save_tokenizer
from ..serving.traffic import Request, Wave
from . import differences, quantizing, saving
from .pictures import Pictures
from .shrinking import TRAINED_LENGTH, shrunk
from .waves import TEXT, repeating, tokens, waves, waves_with_media
from .weights import TOWER, Network, randomise

MOST_WEIGHTS = 300_000_000
_SCAN = 16  # how many tokens transformers' Mamba takes at once, which changes only its speed


class Twin:
    """Is written to a folder, from which an engine with these settings loads it."""

    def __init__(self, model: str, folder: Path, engine: Mapping[str, Any]) -> None:
        self._trust = {"trust_remote_code": engine.get("trust_remote_code", False)}
        drafts = engine.get("speculative_config")
        if drafts and drafts.get("method") != "ngram":
            raise ValueError("it has no drafter. `forge verify --serving` tries EAGLE")
        self._has_drafts = bool(drafts)
        place = _place_of(model, folder)
        real = transformers.AutoConfig.from_pretrained(**place, **self._trust)
        # As vLLM reads them, since a class of transformers may change them.
        names = transformers.PretrainedConfig.get_config_dict(**place)[0].get("architectures")
        settings = real.to_dict()
        quantization = settings.pop("quantization_config", None) or {}
        self.has_towers = real.get_text_config() is not real
        config = type(real).from_dict(shrunk(settings))
        config.name_or_path = real.name_or_path  # where the model's own code lies

        with torch.device("meta"):
            if (count := self._built(config).num_parameters()) > MOST_WEIGHTS:
                raise ValueError(f"forge does not know its sizes, and {count:,} weights are left")
        self.untried: list[str] = []
        """What of the model the twin lacks, and why."""
        wants_pictures = self.has_towers and not engine.get("language_model_only")
        self.pictures = self._pictures(config, folder) if wants_pictures else None
        if not self.pictures:
            save_tokenizer(folder / "tokenizer")
        network = self._built(config)
        for layer in network.modules():
            differences.check_reference(layer)
            if hasattr(layer, "A_log") and hasattr(layer, "chunk_size"):
                layer.chunk_size = _SCAN
        randomise(network, tokens(Random(0), 32))
        [self.architecture, *_] = names or [type(network).__name__]
        self.window = getattr(network.config.get_text_config(), "sliding_window", None)
        if not saving.save(network, self.architecture, quantization, folder):
            self.untried.append(f"a twin cannot be stored as {quantization['quant_method']}")

        self._networks: dict[int | None, Network] = {None: network}
        if engine.get("enable_lora"):
            self._networks[1] = adapt(network, folder / "adapter-1", _normal, _takes_adapters)
        self._rounded = cache(lambda adapter: saving.rounded(self._networks[adapter]))
        has_narrow_cache = "fp8" in engine.get("kv_cache_dtype", "")
        self._narrow = quantizing.rounds_inputs(quantization), has_narrow_cache

    @property
    def settings(self) -> dict[str, object]:
        """Those that keep the engine to the media that the twin has."""
        if not self.pictures:
            return {"language_model_only": True} if self.has_towers else {}
        return {
            "limit_mm_per_prompt": {"audio": 0} | ({} if self.pictures.has_video else {"video": 0})
        }

    def waves(self, context: int) -> list[Wave]:
        made = [
            *(waves_with_media(self.pictures, context) if self.pictures else ()),
            *([repeating(context)] if self._has_drafts else ()),
            *waves(context),
        ]
        for request in (it for wave in made for it in wave.requests if self.has_towers):
            # For transformers, a mark in the answer would call for another image.
            request.params.setdefault("allowed_token_ids", [*TEXT])
        if 1 in self._networks:
            made.pop()  # vLLM gives no logprobs of a prompt where an adapter may change the head
            for request in (it for wave in made for it in wave.requests[::2]):
                request.adapter = 1
        return made

    def logprobs(
        self, request: Request, tokens: Sequence[int], rounded: bool = False
    ) -> torch.Tensor:
        """A row for each position, of the token that follows it. In float32, or else bfloat16."""
        # vLLM stretches all positions of a long context, and transformers those of a long input.
        padded = torch.tensor([[*tokens, *[tokens[-1]] * (TRAINED_LENGTH + 1 - len(tokens))]])
        network = self._rounded(request.adapter) if rounded else self._networks[request.adapter]
        inputs = _for(network, request.media.inputs if request.media else {})
        for name in (it for it in inputs if it.endswith("token_type_ids")):
            missing = padded.shape[1] - inputs[name].shape[1]
            inputs[name] = torch.nn.functional.pad(inputs[name], (0, missing))
        inputs |= {"input_ids": padded, "use_cache": False}
        narrows = rounded and any(self._narrow)
        with quantizing.InEightBits(*self._narrow) if narrows else nullcontext():
            logits: torch.Tensor = network(**inputs).logits[0, : len(tokens)]
        return logits.float().log_softmax(-1)

    def _pictures(self, config: transformers.PretrainedConfig, folder: Path) -> Pictures | None:
        """Each family has a processor of its own, and transformers' defaults do not fit all."""
        try:
            pictures = Pictures(config, folder)
            sample = pictures.media([[10], (140, 308), (56, 56)], 0).inputs
            if sample["input_ids"].numel() > 2 * TRAINED_LENGTH:
                raise ValueError("they take too many tokens")
            network = self._built(config)
            network(**_for(network, sample), use_cache=False)
        except Exception as error:
            self.untried.append(f"no images could be made for a twin ({error!r:.120})")
            return None
        return pictures

    def _built(self, config: transformers.PretrainedConfig) -> Network:
        kind = type(config)
        with_images = kind in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and (
            self.has_towers or kind not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        )
        auto = (
            transformers.AutoModelForImageTextToText
            if with_images
            else transformers.AutoModelForCausalLM
        )
        # Other kinds of attention leave out what they lack, such as a soft cap.
        options = {"dtype": torch.float32, "attn_implementation": "eager", **self._trust}
        return auto.from_config(config, **options).eval().requires_grad_(False)


def _for(network: Network, inputs: Mapping[str, Any]) -> dict[str, Any]:
    pixels = (name for name in inputs if name.startswith("pixel_values"))
    return {**inputs, **{name: inputs[name].to(network.dtype) for name in pixels}}


def _normal(*shape: int) -> torch.Tensor:
    return (torch.randn(shape) / float(shape[-1] ** 0.5)).bfloat16().float()


def _takes_adapters(name: str) -> bool:
    return bool(re.search(r"\.\d+\.", name)) and not (TOWER.search(name) or ".experts." in name)


def _place_of(model: str, scratch: Path) -> dict[str, str]:
    """Where transformers finds its config."""
    local = Path(model, "config.json") if Path(model).is_dir() else Path(model)
    is_hub_name = not (model.startswith((".", "/")) or local.suffix == ".json")
    if is_hub_name and not local.is_file():
        return {"pretrained_model_name_or_path": model}
    plain = scratch / "plain.json"  # transformers reads no BOM
    plain.write_text(json.dumps(json.loads(local.read_bytes())))
    return {"pretrained_model_name_or_path": str(local.parent), "_configuration_file": str(plain)}
