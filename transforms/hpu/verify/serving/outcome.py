"""Sum up a feature's wave as right, refused or wrong."""

from collections.abc import Callable

from ..probes._card import why_refused
from .feature import Feature
from .judge import Judge
from .traffic import Died, Refused, Verdict, Wave


def conclude(
    feature: Feature, run: Callable[[Wave, Judge], list[Verdict]], judge: Judge
) -> dict[str, str]:
    """The fields of its check."""
    try:
        verdicts = run(feature.wave(), judge)
    except (Died, Refused) as end:
        line, trace = end.args
        if no_card := why_refused(trace):
            return _check("cannot-run", no_card, trace)
        if isinstance(end, Refused):
            return _refusal(feature, line, trace)
        return _check("wrong", f"the engine died: {line}", trace)

    if wrong := [verdict for verdict in verdicts if verdict.fault]:
        detail = f"{len(wrong)} of {len(verdicts)} requests; the first: {wrong[0].fault}"
        return _check("wrong", detail, "\n\n".join(f"{v.fault}\n{v.describe()}" for v in wrong))
    for fault in judge.pool.faults():
        return _check("wrong", fault)
    for verdict in verdicts:
        if verdict.answer.refusal is not None:
            return _refusal(feature, verdict.answer.refusal, verdict.describe())

    answers = [verdict.answer for verdict in verdicts]
    happened = any(feature.event in answer.events for answer in answers)
    # An embedder may do without the prefix cache.
    if feature.event and not happened and not judge.engine.embeds:
        return _check("cannot-run", f"the traffic never came to this: {feature.event}")
    tokens = sum(len(one.tokens) for answer in answers for one in answer.completions.values())
    return _check("right", f"{len(answers)} requests" + (f", {tokens} tokens" if tokens else ""))


def _refusal(feature: Feature, message: str, trace: str) -> dict[str, str]:
    if not feature.refusable_as:
        return _check("wrong", f"refused, though it should work: {message}", trace)
    if feature.refusable_as not in message.replace("-", "_"):
        return _check("wrong", f"refused without naming {feature.refusable_as}: {message}", trace)
    return _check("refused", message)


def _check(result: str, detail: str, trace: str = "") -> dict[str, str]:
    return {"result": result, "detail": detail, "trace": trace}
