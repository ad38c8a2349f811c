"""Between text and LibCST, for small fragments. On whole files LibCST is slow."""

from collections.abc import Sequence
from dataclasses import dataclass

import libcst as cst


@dataclass(frozen=True)
class Style:
    indent: str = ""
    step: str = "    "
    newline: str = "\n"

    def module(self, body: Sequence[cst.BaseStatement] = ()) -> cst.Module:
        return cst.Module(body, default_indent=self.step, default_newline=self.newline)  # type: ignore[arg-type]

    def parse_statements(self, code: str) -> Sequence[cst.BaseStatement]:
        """Of code that stands at this depth, and whose first line has lost its indentation."""
        if all(line.lstrip().startswith("#") for line in code.split("\n") if line.strip()):
            return []
        # LibCST takes the first block's indentation as the file's step.
        lines = ["if 1:", f"{self.step}pass", *(["if 1:"] if self.indent else [])]
        module = cst.parse_module(self.newline.join([*lines, self.indent + code, ""]))
        if not self.indent:
            return module.body[1:]
        return cst.ensure_type(cst.ensure_type(module.body[1], cst.If).body, cst.IndentedBlock).body

    def parse_argument(self, code: str) -> cst.Arg:
        """Inside the brackets of a call, a fragment may span lines as it did in its statement."""
        (line,) = self.parse_statements(f"_({code})")
        call = cst.ensure_type(cst.ensure_type(only(line), cst.Expr).value, cst.Call)
        return call.args[0]

    def parse_expression(self, code: str) -> cst.BaseExpression:
        node = self.parse_argument(f"({code})").value
        return node.with_changes(lpar=node.lpar[1:], rpar=node.rpar[:-1])

    def code(self, node: cst.CSTNode) -> str:
        return self.module().code_for_node(node)

    def as_lines(self, body: Sequence[cst.BaseStatement]) -> str:
        """Multi-line strings keep their contents."""
        if not self.indent:
            return "".join(map(self.code, body))
        return self.code(cst.IndentedBlock(body, indent=self.indent)).removeprefix(self.newline)

    def as_one_line(self, body: Sequence[cst.BaseStatement]) -> str | None:
        """Joined by semicolons, or None where one of the statements has a block."""
        lines = [line for line in body if isinstance(line, cst.SimpleStatementLine)]
        if not lines or any(isinstance(line, cst.BaseCompoundStatement) for line in body):
            return None
        bare = (s.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for n in lines for s in n.body)
        return "; ".join(map(self.code, bare))


def only(line: cst.BaseStatement) -> cst.BaseSmallStatement:
    (statement,) = cst.ensure_type(line, cst.SimpleStatementLine).body
    return statement
