"""What is sent to an engine, and what comes back."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .vocabulary import text

Event = Literal[
    "chunked",
    "cache hit",
    "host hit",
    "preempted",
    "sat out",
    "drafts",
    "drafts accepted",
    "drafts across blocks",
]
Logprobs = dict[int, tuple[float, int]]
"""The value and rank of some tokens at one position."""


@dataclass
class Media:
    text: str
    """The prompt, with a short mark for each image or video."""
    data: dict[str, list[Any]]
    """By modality, as vLLM takes it."""
    inputs: dict[str, Any]
    """What transformers' processor makes of the two, for its model."""


@dataclass
class Request:
    prompt: list[int]
    params: dict[str, Any] = field(default_factory=dict)
    """For `SamplingParams`."""
    pattern: list[str] | None = None
    """A regex, as the characters that each position allows."""
    choice: list[str] | None = None
    adapter: int | None = None
    has_slot_processors: bool = False
    """Such custom processors run after the penalties, as their base class in vLLM says."""
    restarts_thinking: bool = False
    """A start mark in the midst of thinking renews the budget."""
    as_embeddings: bool = False
    media: Media | None = None
    """It is sent in place of the prompt, which is what vLLM should make of it."""
    arrives: int = 0
    """The step before which it is added."""
    due: int | None = None
    """The step by which it must have started."""
    aborted_after: int | None = None
    """A number of steps."""


@dataclass
class Wave:
    """Requests that overlap in time. The engine is idle before and after."""

    requests: list[Request]
    budgets: dict[int, int] = field(default_factory=dict)
    """The scheduler's token budget in some steps: a low one makes running requests sit out."""
    free_blocks: int | None = None
    """All other blocks of the KV cache are taken."""
    drought: range = range(0)
    """The steps during which every free block is taken."""
    weighs_cache: bool = False
    asks_window: bool = False
    manages_adapters: bool = False
    """The adapters are added beforehand and removed afterwards, as a server does."""


@dataclass
class Completion:
    tokens: list[int]
    text: str = ""
    finish_reason: str | None = None
    stop_reason: int | str | None = None
    logprobs: list[Logprobs] | None = None


@dataclass
class Answer:
    completions: dict[int, Completion] = field(default_factory=dict)
    prompt: list[int] | None = None
    prompt_logprobs: list[Logprobs | None] | None = None
    embedding: list[float] | None = None
    refusal: str | None = None
    aborted: bool = False
    window: int | None = None
    """The size that vLLM's layers give a sliding window, if the wave asked."""
    events: set[Event] = field(default_factory=set)
    """What the scheduler did with the request."""
    steps: list[str] = field(default_factory=list)
    """Each as `step:computed+scheduled`, for whoever has to find a cause."""


@dataclass(frozen=True)
class Verdict:
    request: Request
    answer: Answer
    fault: str | None

    def describe(self) -> str:
        request, answer = self.request, self.answer
        fields = {name: value for name, value in vars(request).items() if value is not None}
        fields["prompt"] = f"{len(request.prompt)} tokens, ...{text(request.prompt[-20:])}"
        outputs = [completion.tokens for completion in answer.completions.values()]
        return (
            f"request: {fields}\noutput: {outputs}\nevents: {sorted(answer.events)}\n"
            f"scheduled (step:computed+new): {' '.join(answer.steps)}"
        )


class Wrong(Exception):
    """An answer that no right engine gives."""


class Died(Exception):
    """The engine raised, ended or hung. The arguments are a line and a traceback."""


class Refused(Exception):
    """The engine declined its settings at the start."""
