"""Give a twin a processor for images and video, with marks in the twin's small vocabulary."""

import inspect
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from PIL import Image

from ..serving import vocabulary
from ..serving.models import save_tokenizer
from ..serving.traffic import Media
from .shrinking import SOFT_TOKENS, Settings

# Processors read these from the tokenizer. vLLM spells out Qwen's, and Gemma's line breaks.
_NAMED = {
    "image_token": "<|image_pad|>",
    "video_token": "<|video_pad|>",
    "audio_token": "<|audio_pad|>",
    "vision_start_token": "<|vision_start|>",
    "vision_end_token": "<|vision_end|>",
    **{f"{it}_token": f"<|{it}|>" for it in ("boi", "eoi", "boa", "eoa", "pad", "bos")},
}
_SETTABLE = (int, list)
_BREAKS = ["\n" * count for count in range(1, 5)]
_MARK = re.compile(r"<\|?\w+\|?>|\[[A-Z_]{3,}\]")
# Published models would make hundreds of tokens of any image, or thousands.
_FEW = {"max_patches": 2, "max_soft_tokens": SOFT_TOKENS, "min_pixels": 56**2, "max_pixels": 448**2}


class Pictures:
    """Writes the processor and the tokenizer, and tells the config their tokens."""

    def __init__(self, config: Any, folder: Path) -> None:
        kind = transformers.PROCESSOR_MAPPING[type(config)]
        spelled = _MARK.findall(inspect.getsource(inspect.getmodule(kind) or kind))
        marks = [*dict.fromkeys([*_NAMED.values(), *_BREAKS, *spelled])]
        tokenizer = save_tokenizer(folder / "tokenizer", marks[: vocabulary.MARKS], **_NAMED)
        sizes = _sizes(config)
        parts = {it: _part(it, config, sizes) for it in kind.get_attributes() if it != "tokenizer"}
        if video := parts.get("video_processor"):  # as published, and as vLLM takes for granted
            image = parts["image_processor"]
            video.image_mean, video.image_std = image.image_mean, image.image_std
        taken = inspect.signature(kind).parameters
        own = {name: it for name, it in sizes.items() if name in taken}
        self._processor = kind(tokenizer=tokenizer, **parts, **own)
        for place in (folder, folder / "tokenizer"):
            self._processor.save_pretrained(place)
        self._is_enclosed = hasattr(config, "vision_start_token_id")
        self.has_video = self._is_enclosed and "video_processor" in parts
        self._name_tokens(config)

    def media(self, parts: Sequence[list[int] | tuple[int, ...]], seed: int) -> Media:
        """A part is tokens, the height and width of an image, or a video's frames and size."""
        random, text, data = np.random.default_rng(seed), "", dict[str, list[Any]]()
        for part in parts:
            if isinstance(part, list):
                text += vocabulary.text(part)
                continue
            modality = "image" if len(part) == 2 else "video"
            mark = getattr(self._processor, f"{modality}_token")
            text += f"<|vision_start|>{mark}<|vision_end|>" if self._is_enclosed else mark
            data.setdefault(modality, []).append(_drawn(random, *part))
        given: Settings = {"images": data.get("image")}
        if videos := data.get("video"):
            frames, facts = zip(*videos, strict=True)
            given |= {"videos": [*frames], "video_metadata": [*facts], "do_sample_frames": False}
            data["video"] = [(it, own | {"do_sample_frames": False}) for it, own in videos]
        inputs = self._processor(text=[text], return_tensors="pt", **given)
        return Media(text, data, {k: it for k, it in inputs.items() if k != "attention_mask"})

    def _name_tokens(self, config: Any) -> None:
        tokenizer = self._processor.tokenizer
        [(image, _)] = Counter(
            self.media([(224, 224)], 0).inputs["input_ids"][0].tolist()
        ).most_common(1)
        for name, value in config.to_dict().items():
            if (found := re.fullmatch(r"(\w+_token)_(id|index)", name)) and type(value) is int:
                mark = getattr(self._processor, found[1], None) or _NAMED.get(found[1])
                if found[1] == "image_token":
                    setattr(config, name, image)
                elif mark or value >= vocabulary.SIZE:
                    setattr(config, name, tokenizer.convert_tokens_to_ids(mark or _BREAKS[-1]))


def _sizes(config: Any) -> Settings:
    """What a processor must know of the tower, under each name that one may have for it."""
    tower = config.vision_config.to_dict()
    merged = tower.get("spatial_merge_size") or getattr(config, "spatial_merge_size", None)
    patches = (tower["image_size"] // tower["patch_size"]) ** 2 if "image_size" in tower else None
    sizes = tower | _FEW | {
        "image_grid_pinpoints": getattr(config, "image_grid_pinpoints", None),
        "image_seq_len": patches and patches // getattr(config, "scale_factor", 1) ** 2,
        "num_image_tokens": patches,
        "merge_size": merged,
        "spatial_merge_size": merged,
        "image_seq_length": getattr(config, "mm_tokens_per_image", patches),
        "num_additional_image_tokens": int(tower["model_type"] == "clip_vision_model"),
        "vision_feature_select_strategy": getattr(config, "vision_feature_select_strategy", None),
    }  # fmt: skip
    return {name: it for name, it in sizes.items() if it is not None}


def _part(name: str, config: Any, sizes: Settings) -> Any:
    kinds, processors = (
        getattr(transformers, f"{name.upper()}_MAPPING"),
        transformers.PROCESSOR_MAPPING,
    )
    # A variant with experts is often listed only by the processor that it shares.
    name_of = processors._model_mapping
    alike = [it for it in name_of if name_of[it] == name_of[config.model_type]]
    owners = [type(config), *(transformers.CONFIG_MAPPING[it] for it in alike)]
    kind = kinds[next((it for it in owners if it in kinds), type(config))]
    if isinstance(kind, dict | tuple):  # one for each backend
        kind = kind.get("torchvision") or kind["pil"] if isinstance(kind, dict) else kind[-1]
    usual = kind().to_dict()
    own = {key: it for key, it in sizes.items() if type(usual.get(key)) is type(it) in _SETTABLE}
    for key in ("size", "crop_size", "max_image_size"):
        if (usual.get(key) or {}).keys() >= {"shortest_edge", "longest_edge"}:
            if usual[key]["shortest_edge"] > 1000:  # then they are areas
                own[key] = {"shortest_edge": _FEW["min_pixels"], "longest_edge": _FEW["max_pixels"]}
        elif usual.get(key) and "image_size" in sizes:
            own[key] = dict.fromkeys(usual[key], sizes["image_size"])
    if "max_image_size" in own:  # that is a tile's, and an image gets several
        own["size"] = {name: 2 * it for name, it in own["size"].items()}
    return kind(**{"image_seq_length": sizes.get("image_seq_length")} | own)


def _drawn(random: np.random.Generator, *size: int) -> Any:
    """Coarse noise, which scaling does not turn grey."""
    if len(size) == 3:
        frames = np.stack([_drawn(random, *size[1:]) for _ in range(size[0])])
        count = len(frames)
        return frames, {"fps": 2.0, "total_num_frames": count, "frames_indices": [*range(count)]}
    coarse = Image.fromarray(random.integers(256, size=(12, 12, 3), dtype=np.uint8))
    return coarse.resize(size[::-1])
