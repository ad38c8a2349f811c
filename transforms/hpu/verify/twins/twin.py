"""Make a model's twin from its config, and compute what the twin should answer."""

import copy
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from random import Random

import torch
import transformers
from safetensors.torch import load_file, save_file

from ..serving.models import save_tokenizer
from . import mxfp4
from .shrinking import TRAINED_LENGTH, shrunk
from .waves import tokens
from .weights import Network, randomise

MOST_WEIGHTS = 300_000_000
_SCAN = 16  # how many tokens transformers' Mamba takes at once, which changes only its speed


class Twin:
    """Is written to a folder, from which an engine loads it."""

    def __init__(self, model: str, folder: Path, trusts_code: bool) -> None:
        self._trust = {"trust_remote_code": trusts_code}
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
        self._network = self._built(config)
        for layer in self._network.modules():
            _check_reference(layer)
            if hasattr(layer, "A_log") and hasattr(layer, "chunk_size"):
                layer.chunk_size = _SCAN
        randomise(self._network, tokens(Random(0), 32))
        [self.architecture, *_] = names or [type(self._network).__name__]

        config = self._network.config
        self.window = getattr(config.get_text_config(), "sliding_window", None)
        self.lost_quantization: str | None = quantization.get("quant_method")
        if self.lost_quantization == "mxfp4" and config.model_type == "gpt_oss":
            save_file(mxfp4.packed(self._network.state_dict()), folder / "model.safetensors")
            config.quantization_config, self.lost_quantization = quantization, None
        else:
            self._rounded.save_pretrained(folder)
            _mend_names(folder / "model.safetensors")
        config.architectures, config.dtype = [self.architecture], torch.bfloat16
        config.save_pretrained(folder)
        save_tokenizer(folder / "tokenizer")
        # vLLM would choose Llama 4's switch by the length of the context, which has shrunk.
        if tunes := getattr(config.get_text_config(), "attn_temperature_tuning", None):
            generation = {"attn_temperature_tuning": tunes}
            (folder / "generation_config.json").write_text(json.dumps(generation))

    def logprobs(self, tokens: Sequence[int], rounded: bool = False) -> torch.Tensor:
        """A row for each position, of the token that follows it. In float32, or else bfloat16."""
        # vLLM stretches all positions of a long context, and transformers those of a long input.
        padded = torch.tensor([[*tokens, *[tokens[-1]] * (TRAINED_LENGTH + 1 - len(tokens))]])
        network = self._rounded if rounded else self._network
        logits: torch.Tensor = network(padded, use_cache=False).logits[0, : len(tokens)]
        return logits.float().log_softmax(-1)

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

    @cached_property
    def _rounded(self) -> Network:
        network = copy.deepcopy(self._network)
        for weight in network.state_dict(keep_vars=True).values():
            if weight.is_floating_point():
                weight.data = weight.data.bfloat16()
        return network


def _place_of(model: str, scratch: Path) -> dict[str, str]:
    """Where transformers finds its config."""
    local = Path(model, "config.json") if Path(model).is_dir() else Path(model)
    is_hub_name = not (model.startswith((".", "/")) or local.suffix == ".json")
    if is_hub_name and not local.is_file():
        return {"pretrained_model_name_or_path": model}
    plain = scratch / "plain.json"  # transformers reads no BOM
    plain.write_text(json.dumps(json.loads(local.read_bytes())))
    return {"pretrained_model_name_or_path": str(local.parent), "_configuration_file": str(plain)}


def _check_reference(layer: Network) -> None:
    if type(layer).__name__ == "DeepseekV2Attention":
        is_scaled = layer.config.rope_parameters.get("mscale_all_dim")
        if is_scaled and layer.scaling == layer.qk_head_dim**-0.5:
            raise ValueError("this transformers leaves YaRN's scale out. Install a later one")


def _mend_names(path: Path) -> None:
    """transformers 5.5 saves the parts of a model with towers one level too deep."""
    weights = {
        name.replace("model.language_model.model.", "model.language_model.").replace(
            "language_model.visual.", "visual."
        ): it.clone()
        for name, it in load_file(path).items()
    }
    save_file(weights, path)
