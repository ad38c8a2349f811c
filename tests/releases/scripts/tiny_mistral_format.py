"""Judge a twin of Mistral Large 3, stored in Mistral's own format: FOLDER [ENGINE OPTION]...

transformers has that architecture as `mistral4`, and vLLM reads it only in this format.
"""

import json
import re
import sys
from pathlib import Path

from forge_hpu.verify.serving.engine import Engine
from forge_hpu.verify.serving.server import Server
from forge_hpu.verify.serving.trial import prepare
from forge_hpu.verify.twins.like import engine_settings, verdict
from forge_hpu.verify.twins.shrinking import TRAINED_LENGTH
from forge_hpu.verify.twins.twin import Twin
from safetensors.torch import load_file, save_file

FACTOR, BETA = 36, 0.1
ROPE = {
    "rope_type": "yarn",
    "rope_theta": 1e4,
    "factor": FACTOR,
    "original_max_position_embeddings": 8192,
    "attention_factor": 1.0,
    "llama_4_scaling_beta": BETA,
}
NAMES = {
    r"^model\.": "",
    "embed_tokens": "tok_embeddings",
    "lm_head": "output",
    "input_layernorm": "attention_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn": "attention",
    r"(q|kv)_(a|b)_proj": r"w\1_\2",
    "_a_layernorm": "_a_norm",
    "o_proj": "wo",
    r"mlp\.(?=gate\.|experts|shared)": "",
    "mlp": "feed_forward",
    "gate_proj": "w1",
    "down_proj": "w2",
    "up_proj": "w3",
}


def renamed(name):
    for pattern, new in NAMES.items():
        name = re.sub(pattern, new, name)
    return name


def unfused(weights):
    for name, weight in weights.items():
        stem, _, part = name.rpartition(".")
        if part == "gate_up_proj":
            for at, (gate, up) in enumerate(it.chunk(2) for it in weight):
                yield from {
                    f"{stem}.{at}.gate_proj.weight": gate,
                    f"{stem}.{at}.up_proj.weight": up,
                }.items()
        elif part == "down_proj":
            yield from ((f"{stem}.{at}.down_proj.weight", it) for at, it in enumerate(weight))
        else:
            yield name, weight


def params(config):
    same = ("vocab_size", "max_position_embeddings", "q_lora_rank", "kv_lora_rank", "v_head_dim")
    trained = {"original_max_position_embeddings": TRAINED_LENGTH}
    return {name: config[name] for name in (*same, "qk_nope_head_dim", "qk_rope_head_dim")} | {
        "dim": config["hidden_size"],
        "n_layers": config["num_hidden_layers"],
        "n_heads": config["num_attention_heads"],
        "n_kv_heads": config["num_attention_heads"],
        "hidden_dim": config["intermediate_size"],
        "norm_eps": config["rms_norm_eps"],
        "rope_theta": ROPE["rope_theta"],
        "yarn": {"factor": FACTOR, "beta": 32, "alpha": 1, "apply_scale": False, **trained},
        "llama_4_scaling": {"beta": BETA, **trained},
        "moe": {
            "num_experts": config["n_routed_experts"],
            "num_experts_per_tok": config["num_experts_per_tok"],
            "expert_hidden_dim": config["moe_intermediate_size"],
            "first_k_dense_replace": config["first_k_dense_replace"],
            "routed_scale": 1.0,
            **dict.fromkeys(("route_every_n", "num_shared_experts", "num_expert_groups"), 1),
            "num_expert_groups_per_tok": 1,
        },
    }


def main(folder, *options):
    prepare(on_card=False)
    real = {"model_type": "mistral4", "first_k_dense_replace": 1, "rope_parameters": ROPE}
    (folder / "real.json").write_text(json.dumps(real | {"max_position_embeddings": 8192 * FACTOR}))
    twin = Twin(str(folder / "real.json"), folder, {})
    config, weights = folder / "config.json", folder / "model.safetensors"
    (folder / "params.json").write_text(json.dumps(params(json.loads(config.read_text()))))
    stored = {renamed(name): it.clone() for name, it in unfused(load_file(weights))}
    save_file(stored, folder / "consolidated.safetensors")
    config.unlink()
    weights.unlink()
    return verdict(twin, Server(Engine(engine_settings(options)), folder, on_card=False))


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]), *sys.argv[2:])))
