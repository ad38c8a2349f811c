"""Make a config small. Sizes are known by their names, and all else stays as it is."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..serving import vocabulary

Settings = dict[str, Any]  # as in a config.json

LENGTH = 640
TRAINED_LENGTH = 160
"""What a context was stretched from, as by YaRN."""
EXPERTS = 8
SOFT_TOKENS = 70
"""The fewest that Gemma 4 makes of an image."""
_HEADS, _MOST_LAYERS = 4, 12
_PATCHES = 8  # along each side of an image of a fixed size
_OF_TOWER_LAYERS = {"fullatt_block_indexes": 1, "deepstack_visual_indexes": 0}

_WIDTH = r"hidden_size|n_embd|d_model|embed_dim"
_HEAD_COUNT = r"num_attention_heads|n_heads?|num_heads|attention_heads"
_DEPTH = r"num_hidden_layers|n_layers?|num_layers|depth|num_blocks"
_CONTEXT = r"max_position_embeddings|n_positions|max_seq_len|model_max_length"
_ORIGINAL = "original_max_position_embeddings"
_PERIOD = r".*(_interval|_period|_step|_freq|_pattern|every_n_layers|_frequency)"
_LEADING = r"first_k_dense_replace|num_dense_layers|moe_layer_start_index"
_LAYER_NUMBERS = r".*(_layers|_indices|_idxs|_ids)"
_EXPERT_COUNT = r"(moe_)?(num|n)_(local_|routed_)?experts"
_AT_MOST = {
    _EXPERT_COUNT: EXPERTS,
    r"(.*_)?(intermediate_size|ffn_dim|ffn_hidden_size|n_inner|d_ff|expert_hidden_dim)(_mlp)?": 128,
    r".*_lora_rank": 128,  # a whole block of FP8
    r"hidden_size_per_layer_input|moe_latent_size": 64,
    r"num_experts_per_tok(en)?|(moe_)?top_?k(_experts)?|moe_k|experts_per_token": 2,
    r"n_group|num_expert_groups?|(mamba_)?n_groups|linear_num_key_heads": 2,
    r"linear_(key_|value_)?head_dim|mamba_d_state|(ssm_)?state_size": 32,
    # No prompt would reach these at their real sizes.
    r"sliding_window(_size)?|window_size|index_topk|floor_scale": 72,
    r"attention_chunk_size": 256,
}


def shrunk(real: Settings) -> Settings:
    """A config with several parts has its text model shrunk, and each tower."""
    if not isinstance(real.get("text_config"), dict):
        return _text_model(real)
    text = _text_model(real["text_config"])
    width = _first(text, _WIDTH)
    small = {name: _tower(it, width) if isinstance(it, dict) else it for name, it in real.items()}
    small |= dict.fromkeys(_named(real, "mm_tokens_per_image"), (_PATCHES // 2) ** 2)
    if real.get("image_grid_pinpoints"):  # the sizes to which an image may be tiled
        side = small["vision_config"]["image_size"]
        small["image_grid_pinpoints"] = [[side, side]]
    repeated = {
        name: text[name] for name in real if real[name] == real["text_config"].get(name, ())
    }
    return small | repeated | _tokens(real) | {"text_config": text}


def _text_model(real: Settings) -> Settings:
    small = real | _limited(real) | _tokens(real) | _widths(real) | _contexts(real)
    small |= _groups(real) | _states(real, small)
    # Fewer would do as well, but the weights of routers are made for this many.
    small |= {name: EXPERTS for name, it in _named(real, _EXPERT_COUNT).items() if it > 1}
    if real.get("attn_logit_softcapping"):  # no score would come near the real one
        small["attn_logit_softcapping"] = 2.0
    return small | _layers(small)


def _tower(real: Settings, outputs: int) -> Settings:
    """Two layers, of which the first has a window if any has, and feeds the text model if any."""
    width = _first(real, "embed_dim") or _first(real, _WIDTH)
    heads = _first(real, _HEAD_COUNT)
    narrow = width * 2 // heads if heads > 2 else width
    widths = _named(real, r".*(hidden|intermediate)_size|.*_dim")
    small: Settings = {
        name: it * narrow // width if width and it % width == 0 else min(it, 128)
        for name, it in widths.items()
    }
    own_width = "embed_dim" in real and real.get("hidden_size", width) != width  # as in Qwen2-VL
    small |= dict.fromkeys(
        _named(real, f"(out|text)_hidden_size{'|hidden_size' * own_width}"), outputs
    )
    small |= dict.fromkeys(_named(real, f"{_DEPTH}|{_HEAD_COUNT}|num_key_value_heads"), 2)
    small |= dict.fromkeys(_named(real, "default_output_length"), SOFT_TOKENS)
    if kinds := real.get("layer_types"):
        small["layer_types"] = [kinds[0], kinds[-1]]
    small |= {name: [at] for name, at in _OF_TOWER_LAYERS.items() if real.get(name)}
    if type(real.get("image_size")) is type(real.get("patch_size")) is int:
        small["image_size"] = _PATCHES * real["patch_size"]
    return real | small


def _named(settings: Mapping[str, Any], pattern: str) -> dict[str, int]:
    found = ((name, it) for name, it in settings.items() if re.fullmatch(pattern, str(name)))
    return {name: it for name, it in found if type(it) is int and it > 0}


def _first(settings: Settings, pattern: str) -> int:
    return next(iter(_named(settings, pattern).values()), 0)


def _limited(real: Settings) -> Settings:
    small: Settings = {}
    for pattern, most in _AT_MOST.items():
        for name, value in real.items():
            if re.fullmatch(pattern, name) and type(value) is int:
                small[name] = min(value, most)
            elif re.fullmatch(pattern, name) and isinstance(value, list):
                small[name] = [it and min(it, most) for it in value]
    return small


def _tokens(real: Settings) -> Settings:
    sizes = _named(real, r"(unpadded_)?vocab_size(_per_layer_input)?")
    ids = {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": vocabulary.EOS}
    used = {name: it for name, it in ids.items() if real.get(name) is not None}
    return dict.fromkeys(sizes, vocabulary.SIZE) | used


def _widths(real: Settings) -> Settings:
    """Heads keep their size, on which the rotary settings depend, and become fewer."""
    width, heads = _first(real, _WIDTH), _first(real, _HEAD_COUNT)
    narrow = width * min(heads, _HEADS) // heads if heads else 256
    size = real.get("head_dim") or (heads and width // heads)
    if size * heads != width or "kv_lora_rank" in real:
        narrow = min(-(-narrow // 64) * 64, 256)
    small: Settings = dict.fromkeys(_named(real, _WIDTH), narrow)
    small |= dict.fromkeys(_named(real, _HEAD_COUNT), min(heads, _HEADS))
    small |= {
        name: narrow
        for name, it in _named(real, ".*(_size|_dim)").items()
        if it == width
        and re.search("embed|proj|hidden", name)
        and "ffn" not in name
        and "position" not in name
    }
    # Some of vLLM's models take this ratio for granted.
    inner = _named(real, "intermediate_size|ffn_hidden_size")
    small |= {name: 4 * narrow for name, it in inner.items() if it == 4 * width}
    for name, counts in real.items():
        if name.endswith("heads_per_layer") and counts:
            small[name] = [_HEADS + 2 * sorted({*counts}).index(it) for it in counts]
    for name, count in _named(real, r".*(key_value_heads|kv_heads|query_groups)").items():
        small[name] = min(heads, _HEADS) if count == heads else min(count, 2)
    return small


def _contexts(real: Settings) -> Settings:
    """The ratio of the context to the trained one stays, since some scalings are made from it."""
    context = _first(real, _CONTEXT)
    trained = next(_trained_lengths(real), 0)
    ratio = context / trained if trained else 1
    short = TRAINED_LENGTH if ratio * TRAINED_LENGTH >= LENGTH else LENGTH
    small = _with_trained_length(
        {k: it for k, it in real.items() if re.search("rope|scaling|original", k)}, short
    )
    small |= dict.fromkeys(_named(real, _CONTEXT), max(round(short * ratio), LENGTH))
    if (real.get("sliding_window") or 0) >= context > 0:
        small["sliding_window"] = _first(small, _CONTEXT)
    return small


def _trained_lengths(settings: Settings) -> Iterator[int]:
    yield from _named(settings, _ORIGINAL).values()
    for part in settings.values():
        if isinstance(part, dict):
            yield from _trained_lengths(part)


def _with_trained_length(settings: Settings, length: int) -> Settings:
    parts = {
        k: _with_trained_length(it, length) for k, it in settings.items() if isinstance(it, dict)
    }
    return settings | parts | dict.fromkeys(_named(settings, _ORIGINAL), length)


def _groups(real: Settings) -> Settings:
    """Where the model leaves out some groups of experts, so does the twin."""
    groups = _first(real, r"n_group|num_expert_groups?")
    return {name: min(it, 1 + (it >= groups)) for name, it in _named(real, "topk_group").items()}


def _states(real: Settings, small: Settings) -> Settings:
    """The heads of Mamba and linear-attention layers."""
    sizes: Settings = {}
    if keys := real.get("linear_num_key_heads"):
        sizes["linear_num_value_heads"] = 2 * real["linear_num_value_heads"] // keys
    for name, count in _named(real, r"mamba_n_heads|mamba_num_heads|n_mamba_heads").items():
        sizes[name] = min(count, 8)
    if size := _first(real, "mamba_d_head"):
        inner = 8 * size if real.get("mamba_d_ssm") else real["mamba_expand"] * small["hidden_size"]
        sizes |= {"mamba_n_heads": inner // size} | dict.fromkeys(
            _named(real, "mamba_d_ssm"), inner
        )
    elif "expand" in real and "num_heads" in real:
        sizes["num_heads"] = real["expand"] * small["hidden_size"] // real["head_dim"]
    return sizes


def _layers(settings: Settings) -> Settings:
    """The first layers, up to the last new kind, so each keeps its number and what follows."""
    columns = {k: it for k, it in settings.items() if k == "layers_block_type" and it}
    depth = _first(settings, _DEPTH) or max(map(len, columns.values()), default=0)
    columns |= {
        name: it
        for name, it in settings.items()
        if isinstance(it, list | str) and len(it) == depth and _is_by_layer(name, it)
    }
    numbered = {
        name: it
        for name, it in settings.items()
        if isinstance(it, list)
        and name not in columns
        and "layer" in name
        and re.fullmatch(_LAYER_NUMBERS, name)
    }
    kinds = [
        repr([[it[at] for it in columns.values()], [at in it for it in numbered.values()]])
        for at in range(depth)
    ]
    kept = max(
        2,
        *(kinds.index(kind) + 1 for kind in kinds),
        *_named(settings, _PERIOD).values(),
        *(it + 1 for it in _named(settings, _LEADING).values()),
    )
    kept = min(kept, _MOST_LAYERS, depth)
    # Layers that read the cache of others come last, and need one of each kind before them.
    readers = dict.fromkeys(_named(settings, "num_kv_shared_layers"), kept)
    kept *= 1 + len(readers)
    small: Settings = dict.fromkeys(_named(settings, _DEPTH), kept) | readers
    small |= {name: it[:kept] for name, it in columns.items()}
    small |= {name: [at for at in it if at < kept] for name, it in numbered.items()}
    small |= {
        name: min(it, kept - 1) for name, it in _named(settings, "moe_layer_end_index").items()
    }
    if by_layer := settings.get("per_layer_config"):
        own = {at: it for at, it in by_layer.items() if int(at) < kept}
        small["per_layer_config"] = {at: it | _fewer_heads(it) for at, it in own.items()}
    return small


def _is_by_layer(name: str, value: object) -> bool:
    return (
        name.endswith("pattern")
        if isinstance(value, str)
        else not name.endswith(("_id", "architectures"))
    )


def _fewer_heads(layer: Settings) -> Settings:
    heads = dict.fromkeys(_named(layer, _HEAD_COUNT), _HEADS)
    return _limited(layer) | heads | dict.fromkeys(_named(layer, "num_key_value_heads"), 1)
