"""Which transforms run."""

from collections.abc import Collection, Sequence

from .errors import ForgeError
from .rewrite.transform import Transform
from .target import Target


def select(
    target: Target, *, with_companion: bool, only: Collection[str], skip: Collection[str]
) -> set[str]:
    available = target.transforms if with_companion else target.distribution.transforms
    for transform in map(target.transform, [*only, *skip]):
        if transform.id in only and transform.id in skip:
            raise ForgeError(f"{transform.id} is given to both --only and --skip.")
        if transform.id in only and transform not in available:
            raise ForgeError(f"{transform.id} rewrites the plugin. Name that with --plugin.")
    chosen = {t.id for t in available if t.id not in skip and (not only or t.id in only)}
    for transform in available:
        missing = [id for id in transform.requires if id not in chosen]
        if transform.id in chosen and missing:
            mend = (
                f"Add --only {missing[0]}" if only else f"Add --skip {transform.id}, or keep both"
            )
            raise ForgeError(f"{transform.id} requires {missing[0]}, which is left out. {mend}.")
    return chosen


def with_dependants(id: str, transforms: Sequence[Transform]) -> list[str]:
    """What must be skipped to go on without this transform."""
    needing = (transform.id for transform in transforms if id in transform.requires)
    return [id, *(more for other in needing for more in with_dependants(other, transforms))]
