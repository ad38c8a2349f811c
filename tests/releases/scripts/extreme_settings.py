"""Send requests to a server on the tiny model: FOLDER, and a file with their settings as JSON."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from forge_hpu.verify.serving.models import Model
from tiny_server import WITHOUT_ADAPTERS, is_healthy, serving

HEADERS = {"content-type": "application/json"}


def answer(client, settings):
    """The status, or an error event's; and the message, or the tokens of each choice."""
    request = {"model": "base", "prompt": [20, 36], "return_token_ids": True, **settings}
    reply = client.post("/v1/completions", content=json.dumps(request), headers=HEADERS)
    events = [it.removeprefix("data: ") for it in reply.text.splitlines() if it]
    choices = {}
    for body in (json.loads(it) for it in events if it != "[DONE]"):
        if error := body.get("error"):
            return error["code"], error["message"]
        for choice in body["choices"]:
            choices.setdefault(choice["index"], []).extend(choice["token_ids"] or ())
    return reply.status_code, [*choices.values()]


if __name__ == "__main__":
    folder, requests = Path(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text())
    Model("dense", folder)
    flags = f"--tokenizer={folder / 'tokenizer'}", "--max-model-len=128", *sys.argv[3:]
    with serving(folder, *WITHOUT_ADAPTERS, *flags) as client, ThreadPoolExecutor(4) as pool:
        answers = [*pool.map(lambda settings: answer(client, settings), requests)]
        print("RESULT", json.dumps({"answers": answers, "healthy": is_healthy(client)}))
