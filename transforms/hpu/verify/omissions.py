"""What a run of `forge verify` does not look at."""

from collections.abc import Iterator, Sequence

from forge import Status, VerifyRequest

from .environment import Environment
from .probing import Probe

_REWRITTEN = (Status.APPLIED, Status.ALREADY_APPLIED)


def runs_probes(request: VerifyRequest) -> bool:
    """They take minutes, and `--like` alone is to answer in one."""
    return not request.like or bool(request.model) or request.serving


def omissions(
    request: VerifyRequest, environment: Environment, probes: Sequence[Probe]
) -> Iterator[tuple[str, str]]:
    """Each thing, with the reason or the way to check it."""
    outcomes = [outcome for manifest in environment.manifests for outcome in manifest.transforms]
    probed = {probe.id for probe in probes}
    if unprobed := [o.id for o in outcomes if o.id not in probed and o.status in _REWRITTEN]:
        yield "without a probe", ", ".join(unprobed)
    if left := [f"{len(outcome.left)} of {outcome.id}" for outcome in outcomes if outcome.left]:
        yield "sites left as stock", f"{', '.join(left)}; forge.json lists them"
    if request.simulate:
        yield "a real card", "this run was simulated; run it without --simulate"
    if not environment.uses_plugin:
        state = "not in use" if environment.plugin else "not installed"
        yield "Intel's plugin", f"it is {state}, so its transforms were not probed"
    if request.like:
        yield (
            "the real model",
            "its own weights, tokenizer and processor, and the memory that it needs",
        )
    if not runs_probes(request):
        yield "the transforms", "their probes run without --like"
        yield "other settings", "one engine ran, eagerly on one card unless its options said more"
        return
    served = request.serving and environment.uses_plugin and not environment.why_no_card
    if not request.model:
        loaded = "only a tiny random one" if served else "none"
        yield "a model", f"{loaded} was loaded; name one with --model"
    if served:
        yield "lazy mode", "neither it nor HPU graphs are asked for"
    else:
        yield "compiled mode", "no model is compiled, and lazy mode and HPU graphs are not tried"
    yield "several cards", "everything runs on one device"
    if served:
        yield "request features", "audio, MTP, NIXL and the HTTP server"
    else:
        yield "request features", _features(bool(request.model) and not environment.why_no_card)


def _features(tried_model: bool) -> str:
    if not tried_model:
        return "no request was served; --serving judges them"
    return (
        "random sampling, penalties, structured output, speculative decoding,\n"
        "LoRA adapters, images and the HTTP server"
    )
