"""The build's edits made through whole-file LibCST, for comparison.

The sites are given to it, so it does less than a real codemod would.
"""

import ast
import time

import libcst as cst
from libcst.metadata import ByteSpanPositionProvider, MetadataWrapper, QualifiedNameProvider

from forge.plan import Part
from forge.rewrite.context import Main
from forge.rewrite.draft import Edit
from forge.rewrite.engine import run


class _Editing(cst.CSTTransformer):
    METADATA_DEPENDENCIES = (ByteSpanPositionProvider, QualifiedNameProvider)

    def __init__(self, edits: list[Edit]) -> None:
        edits = sorted({(edit.start, edit.end, edit.text): edit for edit in edits}.values())
        self.inserts = [edit for edit in edits if edit.start == edit.end]
        self.removals = [edit for edit in edits if not edit.text]
        self.replacements = {(e.start, e.end): e.text for e in edits if e.text and e.start < e.end}
        self.above: dict[cst.CSTNode, list[cst.BaseStatement]] = {}

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.BaseStatement):
            above = self.above[node] = []
            while self.inserts and self.inserts[0].start <= self._span(node)[0]:
                above += _statements(self.inserts.pop(0).text)
        return True

    def on_leave(self, original_node: cst.CSTNode, updated_node: cst.CSTNode):  # type: ignore[no-untyped-def]
        start, end = self._span(original_node)
        if isinstance(original_node, cst.BaseStatement | cst.Decorator):
            is_removed = any(e.start <= start and end <= e.end for e in self.removals)
            nodes = [*self.above.get(original_node, ()), *([] if is_removed else [updated_node])]
            return nodes[0] if len(nodes) == 1 else cst.FlattenSentinel(nodes)
        is_whole = isinstance(original_node, cst.BaseExpression | cst.Return)
        if is_whole and (text := self.replacements.pop((start, end), None)):
            if isinstance(original_node, cst.Return):
                return cst.ensure_type(_statements(text)[0], cst.SimpleStatementLine).body[0]
            return cst.parse_expression(f"({text.decode()})")
        return updated_node

    def _span(self, node: cst.CSTNode) -> tuple[int, int]:
        span = self.get_metadata(ByteSpanPositionProvider, node)
        return span.start, span.start + span.length


def _statements(text: bytes) -> list[cst.BaseStatement]:
    if not text.startswith(b" "):
        return list(cst.parse_module(text).body)
    block = cst.ensure_type(cst.parse_statement(f"if 1:\n{text.decode()}"), cst.If).body
    return list(cst.ensure_type(block, cst.IndentedBlock).body)


def seconds(part: Part) -> float:
    """Over the files that change. The result must be the same code as the build's."""
    workspace = part.target.workspace(part.tree.sources)
    outcomes = [run(transform, workspace, Main()) for transform in part.distribution.transforms]
    elapsed = 0.0
    for path in sorted({path for outcome in outcomes for path in outcome.changed}):
        source = workspace.sources[path]
        editing = _Editing([e for o in outcomes if path in o.changed for e in o.drafts[path].edits])
        start = time.perf_counter()
        result = MetadataWrapper(cst.parse_module(source), True).visit(editing).bytes
        elapsed += time.perf_counter() - start
        if ast.dump(ast.parse(result)) != ast.dump(ast.parse(part.changes.get(path, source))):
            raise AssertionError(f"whole-file LibCST gave other code for {path}")
    return elapsed
