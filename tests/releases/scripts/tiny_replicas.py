"""How far the answers of two replicas behind one server are off: FOLDER KIND [FLAG]..."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from forge_hpu.verify.serving.models import Model
from tiny_server import WITHOUT_ADAPTERS, serving


def error(model, client, prompt, settings=None):
    request = {"prompt": prompt, "temperature": 0, "ignore_eos": True, "return_token_ids": True}
    answer = client.post("/v1/completions", json={"model": "base", **request, **(settings or {})})
    tokens = answer.raise_for_status().json()["choices"][0]["token_ids"]
    logits = model.logits([*prompt, *tokens[:-1]], None)[len(prompt) - 1 :]
    return float(max(row.max() - row[token] for row, token in zip(logits, tokens, strict=True)))


def flags(folder):
    return *WITHOUT_ADAPTERS, f"--tokenizer={folder / 'tokenizer'}", "--max-model-len=384"


def main(folder, kind, *others):
    model, prompts = Model(kind, folder), [[*range(10, 10 + it)] for it in (3, 200, 50, 127, 9)]
    server = serving(
        folder, *flags(folder), "--data-parallel-size=2", "--api-server-count=1", *others
    )
    with server as client, ThreadPoolExecutor(len(prompts)) as pool:
        # With the last, one replica is idle.
        together = [*pool.map(lambda it: error(model, client, it), prompts)]
        return [*together, error(model, client, prompts[0])]


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]), *sys.argv[2:])))
