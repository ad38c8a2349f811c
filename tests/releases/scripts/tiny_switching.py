"""How far the multi-model server's answers are off, as it switches between two models: FOLDER."""

import json
import sys
from pathlib import Path

from forge_hpu.verify.serving.engine import Engine
from forge_hpu.verify.serving.models import Model
from tiny_replicas import error, flags
from tiny_server import serving

PROGRAM = sys.executable, "-m", "vllm_gaudi.entrypoints.openai.multi_model_api_server", "--model"


def main(folder):
    models = {kind: Model(kind, folder / kind) for kind in ("experts", "dense")}
    settings = {
        kind: Engine().arguments | {"model": str(it.folder), "tokenizer": f"{it.folder}/tokenizer"}
        for kind, it in models.items()
    }
    (folder / "models.json").write_text(json.dumps({"models": settings}))
    variables = {
        "VLLM_HPU_MULTI_MODEL_CONFIG": f"{folder}/models.json",
        "VLLM_SERVER_DEV_MODE": "1",
    }
    variables["VLLM_ALLOW_INSECURE_SERIALIZATION"] = "1"  # as Intel's manual asks
    first, errors = folder / "experts", []
    with serving(first, *flags(first), program=PROGRAM, **variables) as client:
        for kind in ("experts", "dense", "experts"):
            client.post("/v1/models/switch", json={"model": kind}).raise_for_status()
            errors.append(error(models[kind], client, [*range(10, 160)], {"model": kind}))
    return errors


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]))))
