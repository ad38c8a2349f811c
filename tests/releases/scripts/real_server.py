"""What `vllm serve` answers greedily, and the status of its health routes: MODEL PROMPT LENGTH."""

import json
import sys

from tiny_server import serving


def main(model, prompt, length):
    request = {"prompt": prompt, "max_tokens": int(length), "return_token_ids": True}
    with serving(model) as client:
        routes = {route: client.get(route).status_code for route in ("/health", "/health_generate")}
        answer = client.post("/v1/completions", json={"model": "base", "temperature": 0, **request})
        return {"routes": routes, "tokens": answer.json()["choices"][0]["token_ids"]}


if __name__ == "__main__":
    print("RESULT", json.dumps(main(*sys.argv[1:])))
