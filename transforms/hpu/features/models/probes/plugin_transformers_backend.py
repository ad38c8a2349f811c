"""Through the Transformers backend, a request gets the same answer in a batch as alone."""

from ....verify.probes import expect
from ....verify.probes._tiny import first_scores, tiny_engine


def probe() -> None:
    engine = tiny_engine("mistral", model_impl="transformers", enable_prefix_caching=False)
    prompts = [5, 6, 7], [90, 80], [33]
    alone = [first_scores(engine, prompt)[0] for prompt in prompts]
    together = first_scores(engine, *prompts)
    gaps = [abs(one - other) for one, other in zip(alone, together, strict=True)]
    expect(max(gaps) < 0.1, f"the logprobs are {together} in a batch, and {alone} alone")
