"""Tiny random checkpoints with 8-bit weights, and the same weights widened, for transformers."""

import json
from pathlib import Path
from typing import NamedTuple

import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_models import make_model, random_tokens

BLOCK = 128
# Every matrix has several blocks. Each token takes all experts, so rounding changes no route.
SHAPE = {"hidden_size": 256, "intermediate_size": 512, "initializer_range": 0.03}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 4, "moe_intermediate_size": 256}
# Matrices that vLLM fuses differ in size, and each matters to the result.
GAINS = {"q_proj": 1.5, "k_proj": 3, "v_proj": 2, "up_proj": 2}


class Kind(NamedTuple):
    method: str
    weights: str  # what shares a scale: a tensor, a channel or a block
    inputs: str | None  # static, dynamic, or not quantized
    type: str = "float"
    has_experts: bool = False

    @classmethod
    def named(cls, name):
        """As in `compressed-tensors channel dynamic int` or `fp8 block dynamic experts`."""
        method, weights, inputs, *rest = name.split()
        inputs = None if inputs == "wide" else inputs
        return cls(method, weights, inputs, "int" if "int" in rest else "float", "experts" in rest)


def make_checkpoint(folder, kinds):
    """Save it, and give transformers' model of the weights that it stands for, in float32.

    Several kinds of compressed-tensors take turns, by the layers that vLLM fuses.
    """
    if kinds[0].has_experts:
        make_model(folder, "qwen3_moe", **SHAPE, **EXPERTS)
    else:
        make_model(folder, "llama", **SHAPE, attention_bias=True)
    path = Path(folder, "model.safetensors")
    wide = {name: _varied(name, tensor.float()) for name, tensor in load_file(path).items()}
    stored = {name: tensor.bfloat16() for name, tensor in wide.items()}
    layers = [name.removesuffix(".weight") for name in wide if name.endswith("_proj.weight")]
    kind_of = {layer: kinds[_turn(layer) % len(kinds)] for layer in layers}
    for layer, kind in kind_of.items():
        name = f"{layer}.weight"
        scale = f"{name}_scale_inv" if kind[:2] == ("fp8", "block") else f"{name}_scale"
        stored[name], stored[scale], wide[name] = _quantized(wide[name], kind)

    save_file(wide, path, {"format": "pt"})
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    for layer, largest in _largest_inputs(model).items():
        if kind_of[layer].inputs == "static":
            stored[f"{layer}.input_scale"] = torch.tensor([largest / _range(kind_of[layer])])
    save_file(stored, path, {"format": "pt"})
    config = Path(folder, "config.json")
    settings = json.loads(config.read_text()) | {"quantization_config": _settings(kinds, kind_of)}
    config.write_text(json.dumps(settings))
    return model


def _turn(layer):
    words = layer.split(".")
    return 4 * int(words[2]) + {"o": 1, "gate": 2, "up": 2, "down": 3}.get(words[-1][:-5], 0)


def _varied(name, tensor):
    """So that no tensor, row or block gets by with another's scale, and no bias is zero."""
    if name.endswith(".bias"):
        tensor = torch.randn_like(tensor) / 2
    elif name.endswith("_proj.weight"):
        rows, columns = tensor.shape
        factors = 2 ** (2 * torch.rand(rows // BLOCK, columns // BLOCK) - 1)
        factors = _spread(factors, tensor) * 2 ** (torch.rand(rows, 1) - 0.5)
        tensor = tensor * factors * GAINS.get(name.split(".")[-2], 1)
    return tensor.bfloat16().float()


def _quantized(weight, kind):
    """The weight as it is stored, its scale, and what the two stand for."""
    rows, columns = {"tensor": weight.shape, "channel": (1, weight.shape[1])}.get(
        kind.weights, (BLOCK, BLOCK)
    )
    groups = weight.unflatten(1, (-1, columns)).unflatten(0, (-1, rows))
    scale = groups.abs().amax((1, 3)) / _range(kind)
    scaled = weight / _spread(scale, weight)
    small = scaled.round().to(torch.int8) if kind.type == "int" else scaled.to(torch.float8_e4m3fn)
    wide = small.float() * _spread(scale, weight)
    return small, scale.flatten() if kind.weights == "tensor" else scale, wide


def _spread(values, weight):
    rows, columns = (whole // part for whole, part in zip(weight.shape, values.shape, strict=True))
    return values.repeat_interleave(rows, 0).repeat_interleave(columns, 1)


def _range(kind):
    return 127 if kind.type == "int" else 448


@torch.no_grad()
def _largest_inputs(model):
    largest = {}

    def note(name):
        return lambda layer, inputs: largest.update({name: inputs[0].abs().max().item()})

    layers = [(name, layer) for name, layer in model.named_modules() if name.endswith("_proj")]
    hooks = [layer.register_forward_pre_hook(note(name)) for name, layer in layers]
    model(torch.tensor([random_tokens(200, 0)]))
    for hook in hooks:
        hook.remove()
    return largest


def _settings(kinds, kind_of):
    first = kinds[0]
    ignored = ["lm_head", "model.layers.0.mlp.gate", "model.layers.1.mlp.gate"]
    if first.method == "fp8":
        scheme = {"activation_scheme": first.inputs, "weight_block_size": _blocks(first)}
        return {"quant_method": "fp8", "ignored_layers": ignored, **scheme}
    groups = {}
    for number, kind in enumerate(kinds):
        targets = [layer for layer in kind_of if kind_of[layer] == kind]
        groups[f"group_{number}"] = _group(kind, targets if kinds[1:] else ["Linear"])
    return {
        "quant_method": "compressed-tensors",
        "format": "mixed-precision" if kinds[1:] else groups["group_0"]["format"],
        "quantization_status": "compressed",
        "config_groups": groups,
        "ignore": ignored,
    }


def _group(kind, targets):
    both = {"num_bits": 8, "type": kind.type, "symmetric": True}
    weights = both | {"strategy": kind.weights, "block_structure": _blocks(kind), "dynamic": False}
    if kind.inputs == "static":
        inputs = both | {"strategy": "tensor", "dynamic": False}
    elif kind.weights == "block":
        inputs = both | {"strategy": "group", "group_size": BLOCK, "dynamic": True}
    else:
        inputs = both | {"strategy": "token", "dynamic": True}
    return {
        "targets": targets,
        "format": f"{kind.type}-quantized",
        "weights": weights,
        "input_activations": kind.inputs and inputs,
    }


def _blocks(kind):
    return [BLOCK, BLOCK] if kind.weights == "block" else None
