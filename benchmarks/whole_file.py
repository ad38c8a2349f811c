"""What whole-file LibCST would need at least: it resolves names and prints, and edits nothing."""

import time

import libcst as cst
from libcst.metadata import MetadataWrapper, QualifiedNameProvider

from forge.plan import Part


class _Resolving(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (QualifiedNameProvider,)


def seconds(part: Part) -> float:
    """Over the files that the build changes."""
    start = time.perf_counter()
    for path in part.changes.keys() & part.tree.sources.keys():
        module = cst.parse_module(part.tree.sources[path])
        MetadataWrapper(module, unsafe_skip_copy=True).visit(_Resolving()).bytes  # noqa: B018
    return time.perf_counter() - start
