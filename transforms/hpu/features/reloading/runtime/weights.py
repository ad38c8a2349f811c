"""Load new weights into a running engine, as trainers do between their steps."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from ....runtime.plugin.configs import Config
from ....runtime.plugin.runner import Worker
from ...quantization.runtime import packed_schemes


class Reloads(Worker):
    def update_config(self, overrides: Mapping[str, Any]) -> None:
        """An engine that was started with dummy weights is told their real format by this."""
        from vllm.config import update_config

        if others := overrides.keys() - {"load_config"}:
            raise ValueError(f"Not supported on Gaudi: a change of {', '.join(sorted(others))}.")
        runner = self.model_runner
        runner.load_config = update_config(runner.load_config, overrides.get("load_config", {}))

    def reload_weights(
        self,
        weights_iterator: Iterable[tuple[str, torch.Tensor]] | None = None,
        weights_path: str | None = None,
        is_checkpoint_format: bool = True,
    ) -> None:
        from vllm.config import set_current_vllm_config
        from vllm_gaudi.v1.worker.hpu_model_runner import _rebind_moe_expert_weights

        runner = self.model_runner
        config, model = runner.vllm_config, runner.get_model()
        if (method := config.model_config.quantization) not in (None, *packed_schemes.METHODS):
            raise ValueError(
                f"Reloading is not supported on Gaudi for {method}: the plugin converts such "
                "weights for good. Start a new engine."
            )
        weights = self._stored(weights_path) if weights_iterator is None else weights_iterator
        with set_current_vllm_config(config), _as_built(model), torch.no_grad():
            if is_checkpoint_format:
                with _as_stored(model, config):
                    model.load_weights(weights)
            else:
                for name, weight in weights:
                    model.get_parameter(name).copy_(weight)
            # The plugin keeps views and copies of some weights.
            _rebind_moe_expert_weights(model)
            for layer in model.modules():
                getattr(layer, "_init_split_weights", lambda: None)()
        runner.reset_encoder_cache()

    def _stored(self, path: str | None) -> Iterable[tuple[str, torch.Tensor]]:
        from vllm.model_executor.model_loader import get_model_loader

        runner = self.model_runner
        loader, model = get_model_loader(runner.load_config), runner.vllm_config.model_config
        if not hasattr(loader, "get_all_weights"):
            raise ValueError(f"Weights cannot be reloaded as {runner.load_config.load_format}.")
        model.model = path or model.model
        weights: Iterable[tuple[str, torch.Tensor]]
        weights = loader.get_all_weights(model, runner.get_model())
        return weights


@contextmanager
def _as_stored(model: torch.nn.Module, config: Config) -> Iterator[None]:
    """Only where weights are converted, since vLLM then loses those that gpt-oss copies itself."""
    from vllm.model_executor.model_loader import reload

    if not (config.quant_config or config.model_config.use_mla):
        yield
        return
    reload.initialize_layerwise_reload(model)
    try:
        yield
    finally:  # a layer that got nothing keeps what it had
        reload.finalize_layerwise_reload(model, config.model_config)


@contextmanager
def _as_built(model: torch.nn.Module) -> Iterator[None]:
    """The wrappers of the compiler and of LoRA would change the names of the weights."""
    wrappers = [*_unwrap(model)]
    try:
        yield
    finally:
        for owner, name, wrapper in reversed(wrappers):
            owner._modules[name] = wrapper


def _unwrap(owner: torch.nn.Module) -> Iterator[tuple[torch.nn.Module, str, torch.nn.Module]]:
    for name, part in [*owner.named_children()]:
        while inner := [
            part._modules[it] for it in ("_orig_mod", "base_layer") if it in part._modules
        ]:
            yield owner, name, part
            assert inner[0] is not None
            part = owner._modules[name] = inner[0]
        yield from _unwrap(part)
