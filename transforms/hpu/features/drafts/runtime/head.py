"""A drafter that reads the model's hidden states: EAGLE, EAGLE3, or the model's own MTP layer."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ....runtime.plugin.configs import Config, SpeculativeConfig

METHODS = ("eagle", "eagle3", "mtp")
OWN_HEADS = ("deepseek_mtp", "glm4_moe_mtp")
"""The kinds of MTP head that have been run. Others share the target's cache, or take turns."""


def is_wanted(drafts: SpeculativeConfig) -> bool:
    return drafts.method in METHODS


def kind(drafts: SpeculativeConfig) -> str:
    return str(drafts.draft_model_config.hf_text_config.model_type)


def choose_layers(target: torch.nn.Module, drafts: SpeculativeConfig) -> None:
    """Those that an EAGLE3 head was trained on."""
    from vllm.v1.worker.gpu.spec_decode.eagle.eagle3_utils import set_eagle3_aux_hidden_state_layers

    set_eagle3_aux_hidden_state_layers(target, drafts)


class Head:
    """Intel's runner has it load its `model`, and wraps that as it does the target."""

    model: Any

    def __init__(self, config: Config) -> None:
        self._config = config

    def load_model(self, target: torch.nn.Module) -> None:
        from vllm.v1.worker.gpu.spec_decode.eagle.utils import load_eagle_model

        self._network = load_eagle_model(target, self._config)
        self.model = _Flat(self._network)

    def reads(self, last: Tensor, inner: Sequence[Tensor] | None) -> Tensor:
        """EAGLE3 starts from the states of several layers."""
        if not inner or not getattr(self._network.model, "use_aux_hidden_state", True):
            return last
        joined = torch.cat([it.flatten(end_dim=-2) for it in inner], dim=-1)
        combined: Tensor = self._network.combine_hidden_states(joined)
        return combined

    def guess(
        self, tokens: Tensor, positions: Tensor, states: Tensor, metadata: object, rows: Tensor
    ) -> tuple[Tensor, Tensor]:
        """One pass. Gives the best token at each of these rows, and the state to go on from."""
        from vllm_gaudi.v1.worker.hpu_model_runner import trim_attn_metadata

        for_logits, for_next = self.model(
            input_ids=tokens,
            positions=positions,
            hidden_states=states,
            attn_metadata=trim_attn_metadata(metadata),
        )
        logits = self._network.compute_logits(for_logits.index_select(0, rows))
        return logits.argmax(-1).int(), for_next.index_select(0, rows)


class _Flat(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: Tensor, positions: Tensor, hidden_states: Tensor) -> object:
        states = self.network(
            input_ids=input_ids.flatten(),
            positions=positions.flatten(),
            hidden_states=hidden_states.flatten(end_dim=-2),
        )
        return states if isinstance(states, tuple) else (states, states)
