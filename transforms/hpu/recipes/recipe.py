"""Make a transform of rules. Its files and its example follow from them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from forge import Context, Example, Transform

from .places import Place

Condition = Callable[[Context], bool]


class Sketch(NamedTuple):
    """Some lines that a rule changes, for `forge explain`."""

    place: Place
    before: str = ""
    after: str = ""


class Rule:
    def __call__(self, context: Context) -> None:
        raise NotImplementedError

    def sketches(self) -> Iterator[Sketch]:
        yield from ()


# What no rule can say is a function. It names its files in the recipe's `files`.
Step = Rule | Callable[[Context], None]


class When(Rule):
    def __init__(self, condition: Condition, *steps: Step) -> None:
        self.condition, self.steps = condition, steps

    def __call__(self, context: Context) -> None:
        if self.condition(context):
            context.each(*self.steps)

    def sketches(self) -> Iterator[Sketch]:
        return _sketches(self.steps)


class Unless(When):
    def __init__(self, condition: Condition, *steps: Step) -> None:
        super().__init__(lambda context: not condition(context), *steps)


def recipe(
    *,
    id: str,
    summary: str,
    fault: str,
    why: str,
    change: str,
    rules: Sequence[Step],
    retire: str = "When Intel releases a plugin for this vLLM.",
    not_needed: str = "",
    requires: tuple[str, ...] = (),
    files: tuple[str, ...] = (),
) -> Transform:
    """`not_needed` is the evidence for the case that no rule's condition holds."""

    def rewrite(context: Context) -> None:
        context.each(*rules)
        context.not_needed(not_needed)

    sketches = [*_sketches(rules)]
    paths = (sketch.place.path for sketch in sketches)
    return Transform(
        id=id,
        summary=summary,
        fault=fault,
        why=why,
        change=change,
        retire=retire,
        example=_example([sketch for sketch in sketches if sketch.before != sketch.after]),
        files=tuple(dict.fromkeys([*paths, *files])),
        requires=requires,
        rewrite=rewrite,
    )


def _sketches(steps: Sequence[Step]) -> Iterator[Sketch]:
    return (sketch for step in steps if isinstance(step, Rule) for sketch in step.sketches())


def _example(sketches: Sequence[Sketch]) -> Example:
    before, after = [], []
    for place in dict.fromkeys(sketch.place for sketch in sketches):
        _, olds, news = zip(*dict.fromkeys(it for it in sketches if it.place == place), strict=True)
        heading = f"# {place.name or place.path}"
        before.append("\n".join([heading, *filter(None, olds), ""]))
        after.append(
            "\n".join([heading, *(filter(None, news) if any(news) else ["# deleted"]), ""])
        )
    return Example(sketches[0].place.path, "\n".join(before), "\n".join(after))
