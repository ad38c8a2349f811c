"""Encode the media that the scheduler names, and put them in the place of their tokens."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ....runtime.plugin import passes
from ....runtime.plugin.requests import Medium
from ....runtime.plugin.runner import Runner
from ....runtime.plugin.step import Step
from . import whole_images


class _Part(NamedTuple):
    """What one pass holds of a medium."""

    medium: Medium
    first: int
    """Where in the flattened batch the whole would start."""
    held: slice


class Media(Runner):
    def load_model(self) -> None:
        super().load_model()
        if self._sees_whole_images:
            whole_images.prepare(self.get_model(), self.sliding_window)

    def _embedded(
        self, step: Step, ids: Sequence[str], tokens: Tensor, is_prompt: bool, lora: Tensor | None
    ) -> tuple[Tensor | None, dict[str, Tensor] | None]:
        """The embeddings of a pass, and further arguments for the model."""
        if not self.supports_mm_inputs:
            return None, None
        from vllm.multimodal import utils
        from vllm_gaudi.extension.ops import LoraMask

        parts = [*self._parts(step, ids, tokens, is_prompt)]
        if not (parts or is_prompt):
            return None, None
        self._encode(step)
        owners, pieces = torch.zeros(tokens.numel(), dtype=torch.int32, device="cpu"), []
        for medium, first, held in parts:
            place = medium.mm_position
            is_embed = True if place.is_embed is None else place.is_embed[held]
            owners[first + held.start : first + held.stop] |= is_embed
            rows = slice(*place.get_embeds_indices_in_range(held.start, held.stop))
            if rows.start < rows.stop:
                pieces.append(self.encoder_cache[medium.identifier][rows])
                if tag := getattr(utils, "set_mm_embedding_modality", None):
                    tag(pieces[-1], medium.modality)

        LoraMask.setLoraMask(lora)  # an adapter may change the embeddings of the text
        is_medium = owners.bool().to(self.device, non_blocking=True)
        embeddings = self.model.embed_input_ids(tokens.flatten().clamp(min=0), pieces, is_medium)
        if len(tokens) > 1:
            embeddings = embeddings.view(*tokens.shape, -1)
        if not (pieces and is_prompt and self._sees_whole_images):
            return embeddings, {}
        images = _numbered(parts, tokens.numel()).view(tokens.shape)
        return embeddings, {whole_images.ARGUMENT: images.to(self.device, non_blocking=True)}

    @property
    def _sees_whole_images(self) -> bool:
        model = self.vllm_config.model_config
        return self.supports_mm_inputs and model.is_mm_prefix_lm and not self.is_pooling_model

    def _parts(
        self, step: Step, ids: Sequence[str], tokens: Tensor, is_prompt: bool
    ) -> Iterator[_Part]:
        scheduled = step.num_scheduled_tokens
        for id, start in passes.starts(tokens, ids, is_prompt, scheduled).items():
            request = self.requests[id]
            for medium in request.mm_features:
                before = request.num_computed_tokens - medium.mm_position.offset
                held = slice(max(before, 0), min(before + scheduled[id], medium.mm_position.length))
                if held.start < held.stop:
                    yield _Part(medium, start - before, held)

    def _encode(self, step: Step) -> None:
        """All of the step's, since the scheduler names a medium for only one of its users."""
        from vllm.multimodal.utils import group_and_batch_mm_kwargs
        from vllm.v1.worker.utils import sanity_check_mm_encoder_outputs

        named = (
            self.requests[id].mm_features[at]
            for id, numbers in step.scheduled_encoder_inputs.items()
            for at in numbers
        )
        new = {it.identifier: it for it in named if it.identifier not in self.encoder_cache}
        encoded = []
        items = [(it.modality, it.data) for it in new.values()]
        for _, count, inputs in group_and_batch_mm_kwargs(items, device=self.device):
            outputs = self.model.embed_multimodal(**inputs)
            sanity_check_mm_encoder_outputs(outputs, expected_num_items=count)
            encoded += [*outputs]
        self.encoder_cache.update(zip(new, encoded, strict=True))


def _numbered(parts: Sequence[_Part], length: int) -> Tensor:
    """The tokens of each image or frame get a number of their own. Others get zero."""
    numbers, count = torch.zeros(length, dtype=torch.int32, device="cpu"), 0
    for (medium, first, held), offset in ((it, it.medium.mm_position.offset) for it in parts):
        if medium.modality != "audio":
            for low, high in medium.mm_position.extract_embeds_range():
                count += 1
                own = range(low - offset, high + 1 - offset)
                start, stop = max(own.start, held.start), min(own.stop, held.stop)
                numbers[first + start : first + max(start, stop)] = count
    return numbers


def has_fused_attention() -> bool:
    from vllm_gaudi.extension.runtime import get_config

    return bool(get_config().prompt_attn_impl == "fsdpa_impl")


def drop_unbuilt(model: torch.nn.Module) -> None:
    """Where a tower is switched off, vLLM leaves some of its weights on the meta device."""
    for part in model.modules():
        for name in [name for name, it in part.named_parameters(recurse=False) if it.is_meta]:
            setattr(part, name, None)
