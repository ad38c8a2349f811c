"""The scheduler's masks of the tokens that grammars allow."""

from typing import Protocol

from ...runtime.plugin.step import Step
from ...runtime.sampling.shapes import Array


class GrammarOutput(Protocol):
    """`vllm.v1.core.sched.output.GrammarOutput`"""

    structured_output_request_ids: list[str]
    grammar_bitmask: Array


def masks_by_request(sent: GrammarOutput | None, step: Step) -> dict[str, Array]:
    """A mask for each of a request's drafts, and one more."""
    if not (sent and (ids := sent.structured_output_request_ids)):
        return {}
    masks, start, found = sent.grammar_bitmask, 0, {}
    counts = [1 + len(step.scheduled_spec_decode_tokens.get(id, ())) for id in ids]
    # Later releases leave each request room for as many drafts as there can be.
    room = len(masks) // len(ids) if len(masks) > sum(counts) else None
    for id, count in zip(ids, counts, strict=True):
        found[id], start = masks[start : start + count], start + (room or count)
    return found
