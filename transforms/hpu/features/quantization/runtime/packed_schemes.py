"""What a config says of integer weights that are packed into words: AWQ, GPTQ and W4A16."""

from dataclasses import dataclass
from typing import Literal

from .settings import Settings, refuse

Layout = Literal["awq", "gptq", "compressed-tensors"]
METHODS = ("awq_hpu", "gptq_hpu", "wna16_hpu")


@dataclass(frozen=True)
class Scheme:
    layout: Layout
    bits: int
    group: int | None
    """How many inputs share a scale, if not all."""
    has_zeros: bool = True
    """Without them, the middle of the range stands for zero."""
    reorders: bool = False
    """The inputs of a group do not lie side by side, so the checkpoint tells each one's group."""
    zeros_less_one: Literal["each", "word"] | None = None
    """GPTQ's first format takes one from each zero point. GPTQModel does so for a whole word."""
    left_out: tuple[str, ...] = ()
    """Regular expressions for the names of layers that are not packed."""


def is_packed(settings: Settings) -> bool:
    """Of compressed-tensors: whether all that it quantizes is weights, of one such scheme."""
    groups = [*(settings.get("config_groups") or {}).values()]
    return (
        bool(groups)
        and not settings.get("kv_cache_scheme")
        and all(
            (it.get("format") or settings.get("format")) == "pack-quantized"
            and not it.get("input_activations")
            and it["weights"] == groups[0]["weights"]
            for it in groups
        )
    )


def read(layout: Layout, settings: Settings) -> Scheme:
    scheme = {"awq": _awq, "gptq": _gptq, "compressed-tensors": _tensors}[layout](settings)
    if scheme.bits not in ((4,) if layout == "awq" else (2, 4, 8)):
        refuse(layout, "bits", scheme.bits)
    return scheme


def _awq(settings: Settings) -> Scheme:
    return Scheme(
        "awq",
        settings.get("bits") or settings["w_bit"],
        _group(settings.get("group_size") or settings["q_group_size"]),
        left_out=tuple(settings.get("modules_to_not_convert") or ()),
    )


def _gptq(settings: Settings) -> Scheme:
    group, rules = _group(settings["group_size"]), settings.get("dynamic") or {}
    for rule, own in rules.items():
        if not rule.startswith("-:") and any(it != settings.get(key) for key, it in own.items()):
            refuse("gptq", "dynamic", {rule: own})
    is_first = "gptq_v2" not in (settings.get("checkpoint_format"), settings.get("format"))
    borrows = "gptqmodel" in str((settings.get("meta") or {}).get("quantizer"))
    return Scheme(
        "gptq",
        settings["bits"],
        group,
        reorders=bool(group and settings.get("desc_act")),
        zeros_less_one=("word" if borrows else "each") if is_first else None,
        left_out=tuple(f"^{it[2:]}" for it in rules if it.startswith("-:")),
    )


def _tensors(settings: Settings) -> Scheme:
    weights = next(iter(settings["config_groups"].values()))["weights"]
    for key, honoured in {"type": (None, "int"), "strategy": (None, "group", "channel")}.items():
        if weights.get(key) not in honoured:
            refuse("compressed-tensors", key, weights[key])
    return Scheme(
        "compressed-tensors",
        weights.get("num_bits", 8),
        _group(weights.get("group_size")),
        has_zeros=not weights.get("symmetric", True),
        reorders=weights.get("actorder") in (True, "group", "dynamic"),
        left_out=tuple(
            f"^{it[3:]}" if it.startswith("re:") else f"^{it}$"
            for it in settings.get("ignore") or ()
        ),
    )


def _group(size: int | None) -> int | None:
    return size if size and size > 0 else None
