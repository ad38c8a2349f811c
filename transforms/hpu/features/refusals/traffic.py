"""Traffic that the engine may refuse, but only by name."""

from random import Random

from ...verify.serving.engine import Engine
from ...verify.serving.feature import Feature, each
from ...verify.serving.traffic import Request


def _as_embeddings(random: Random, request: Request) -> None:
    request.as_embeddings = True


ENGINES = {"prompt-embeds": Engine({"enable_prompt_embeds": True})}
FEATURES = [
    Feature("prompt_embeds", "prompt-embeds", each(_as_embeddings), refusable_as="prompt_embeds"),
]
