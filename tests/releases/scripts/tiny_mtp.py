"""Judge a twin that drafts with an MTP layer of its own: FOLDER CONFIG."""

import json
import sys
from pathlib import Path

import torch
from forge_hpu.verify.serving.engine import Engine
from forge_hpu.verify.serving.server import Server
from forge_hpu.verify.serving.trial import prepare
from forge_hpu.verify.twins.like import engine_settings, verdict
from forge_hpu.verify.twins.twin import Twin
from safetensors.torch import load_file, save_file


def add_head(folder):
    """A copy of the last layer, which reads half of the model's state."""
    config = json.loads((folder / "config.json").read_text())
    depth, width = config["num_hidden_layers"], config["hidden_size"]
    weights, last = load_file(folder / "model.safetensors"), f"model.layers.{depth - 1}."
    head = {name.removeprefix(last): it for name, it in weights.items() if name.startswith(last)}
    head |= dict.fromkeys(("enorm.weight", "hnorm.weight"), torch.ones(width))
    head |= {
        "eh_proj.weight": torch.cat([torch.eye(width), torch.eye(width) / 2], 1),
        "embed_tokens.weight": weights["model.embed_tokens.weight"],
        "shared_head.norm.weight": weights["model.norm.weight"],
        "shared_head.head.weight": weights["lm_head.weight"],
    }
    weights |= {f"model.layers.{depth}.{name}": it.bfloat16() for name, it in head.items()}
    save_file({name: it.clone() for name, it in weights.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config | {"num_nextn_predict_layers": 1}))


def main(folder, config):
    prepare(on_card=False)
    twin = Twin(config, folder, {"speculative_config": {"method": "ngram"}})  # for its traffic
    settings = engine_settings(())
    add_head(folder)
    settings["speculative_config"] = {"method": "mtp", "num_speculative_tokens": 2}
    return verdict(twin, Server(Engine(settings), folder, on_card=False))


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]), sys.argv[2])))
