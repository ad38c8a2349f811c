"""One server computes a prompt, and NIXL brings its blocks to another, which decodes: FOLDER."""

import json
import sys
from pathlib import Path

from forge_hpu.verify.serving.models import Model
from tiny_replicas import error, flags
from tiny_server import free_port, serving

CONNECTOR = {"kv_connector": "NixlConnector", "kv_role": "kv_both", "kv_buffer_device": "cpu"}


def server(folder):
    variables = {"VLLM_NIXL_SIDE_CHANNEL_PORT": str(free_port()), "UCX_TLS": "tcp,self"}
    variables |= {"VLLM_NIXL_SIDE_CHANNEL_HOST": "127.0.0.1", "UCX_NET_DEVICES": "lo"}
    connector = f"--kv-transfer-config={json.dumps(CONNECTOR)}"
    return serving(folder, *flags(folder), connector, **variables)


def main(folder):
    model, errors = Model("dense", folder), []
    with server(folder) as first, server(folder) as second:
        for prompt in ([*range(10, 310)], [*range(20, 50)]):
            request = {"model": "base", "prompt": prompt, "max_tokens": 1}
            request["kv_transfer_params"] = {"do_remote_decode": True}
            where = first.post("/v1/completions", json=request).json()["kv_transfer_params"]
            errors.append(error(model, second, prompt, {"kv_transfer_params": where}))
        lines = second.get("/metrics").text.splitlines()
    [hits] = (it for it in lines if it.startswith("vllm:external_prefix_cache_hits_total"))
    return {"errors": errors, "received": float(hits.split()[-1])}


if __name__ == "__main__":
    print("RESULT", json.dumps(main(Path(sys.argv[1]))))
