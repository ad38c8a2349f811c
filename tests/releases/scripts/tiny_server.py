"""Serve a tiny model with an adapter, and send it good and bad requests: FOLDER."""

import base64
import io
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import torch
from tiny_models import WIDTH, error, make_adapter, make_model, random_tokens, with_adapter

FLAGS = (
    "--enforce-eager --served-model-name=base --max-model-len=512 --max-num-seqs=4 "
    "--num-gpu-blocks-override=32 --enable-lora --max-loras=2 --max-lora-rank=8 "
    "--enable-prompt-embeds"
)
WITHOUT_ADAPTERS = "--no-enable-lora", "--no-enable-prompt-embeds"
PROMPT = random_tokens(20, 0)
GREEDY = {"prompt": PROMPT, "temperature": 0, "ignore_eos": True, "return_token_ids": True}
STREAM_LENGTH = 300


@contextmanager
def serving(model, *flags, program=("vllm", "serve"), **variables):
    host, port = "127.0.0.1", free_port()
    command = [*program, model, f"--host={host}", f"--port={port}", *FLAGS.split(), *flags]
    variables = {**os.environ, "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1", **variables}
    server = subprocess.Popen(command, env=variables)
    try:
        with httpx.Client(base_url=f"http://{host}:{port}", timeout=300, trust_env=False) as client:
            deadline = time.monotonic() + 600
            while not is_healthy(client):
                assert server.poll() is None, "the server did not start"
                assert time.monotonic() < deadline, "the server is still starting"
                time.sleep(1)
            yield client
    finally:
        server.terminate()
        server.wait(60)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def is_healthy(client):
    try:
        return client.get("/health").is_success
    except httpx.ConnectError:
        return False


def refusals(client):
    """By case, the status and the text of the answer."""
    embeds = io.BytesIO()
    torch.save(torch.zeros(3, WIDTH), embeds)
    with_embeds = {"prompt_embeds": base64.b64encode(embeds.getvalue()).decode()}
    requests = {
        "prompt_embeds": with_embeds,
        "prompt_embeds, streamed": with_embeds | {"stream": True},
        "stop_token_ids": GREEDY | {"stop_token_ids": [9999], "min_tokens": 2},
    }
    answers = {
        case: client.post("/v1/completions", json={"model": "base", **request})
        for case, request in requests.items()
    }
    return {case: [answer.status_code, answer.text] for case, answer in answers.items()}


def main(folder):
    model = folder / "model"
    judges = {"base": make_model(model, "llama")}
    paths = {name: make_adapter(folder / name, n) for n, name in enumerate(["static", "loaded"])}
    judges |= {name: with_adapter(model, path) for name, path in paths.items()}
    too_wide = make_adapter(folder / "too_wide", 2, width=2 * WIDTH)

    with serving(model, "--lora-modules", f"static={paths['static']}") as client:

        def error_of(name):
            answer = client.post("/v1/completions", json={"model": name, **GREEDY})
            return error(judges[name], PROMPT, answer.json()["choices"][0]["token_ids"])

        def load(name, path, **options):
            request = {"lora_name": name, "lora_path": str(path), **options}
            return client.post("/v1/load_lora_adapter", json=request).is_success

        request = {"model": "static", **GREEDY, "stream": True, "max_tokens": STREAM_LENGTH}
        with client.stream("POST", "/v1/completions", json=request) as stream:
            events = (line.removeprefix("data: ") for line in stream.iter_lines() if line)
            received = [next(events)]
            result = {"refusals": refusals(client)}
            result["loads"] = {
                "missing": load("missing", folder / "missing"),
                "too wide": load("too_wide", too_wide),
                "too wide, in place": load("static", too_wide, load_inplace=True),
                "good": load("loaded", paths["loaded"]),
            }
            result["errors"] = {name: error_of(name) for name in judges}
            *received, result["end"] = [*received, *events]
        tokens = [token for it in received for token in json.loads(it)["choices"][0]["token_ids"]]
        result["errors"]["stream"] = error(judges["static"], PROMPT, tokens)
        return result | {"complete": len(tokens) == STREAM_LENGTH, "healthy": is_healthy(client)}


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]))))
