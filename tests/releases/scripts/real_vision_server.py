"""Show a real model pictures, good and bad, through `vllm serve` and OpenAI's client: MODEL."""

import base64
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
from PIL import Image, ImageDraw
from tiny_server import WITHOUT_ADAPTERS, is_healthy, serving

FLAGS = *WITHOUT_ADAPTERS, "--limit-mm-per-prompt.image=2"
FEW_TILES = '--mm-processor-kwargs={"size": {"longest_edge": 1024}}'  # a simulated card is slow


def saved(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def circle(colour):
    image = Image.new("RGB", (512, 512), "white")
    ImageDraw.Draw(image).ellipse((100, 100, 412, 412), fill=colour)
    return saved(image)


def ask(client, *images):
    """The status, and the answer or the error."""
    urls = (f"data:image/png;base64,{base64.b64encode(it).decode()}" for it in images)
    content = [{"type": "image_url", "image_url": {"url": it}} for it in urls]
    content.append({"type": "text", "text": "What is the shape, and what is its color?"})
    try:
        answer = client.chat.completions.create(
            model="base",
            messages=[{"role": "user", "content": content}],
            temperature=0,
            max_tokens=12,
        )
    except openai.APIStatusError as error:
        return error.status_code, error.message
    return 200, answer.choices[0].message.content


def main(model):
    cases = {
        "red": [circle("red")],
        "no image": [b"text"],
        "cut short": [circle("red")[:900]],
        "too large": [saved(Image.new("1", (20000, 20000)))],
        "too many": [circle("red")] * 3,
        "blue": [circle("blue")],
    }
    with serving(model, *FLAGS, FEW_TILES) as http, ThreadPoolExecutor(len(cases)) as pool:
        url = str(http.base_url.join("v1"))
        client = openai.OpenAI(base_url=url, api_key="none", max_retries=0, http_client=http)
        answers = dict(
            zip(cases, pool.map(lambda it: ask(client, *it), cases.values()), strict=True)
        )
        return answers | {"healthy": is_healthy(http)}


if __name__ == "__main__":
    print("RESULT", json.dumps(main(sys.argv[1])))
