"""What else can go from a module once some of its statements do."""

import ast

from forge import Editor, syntax


def with_dead_code(file: Editor, removed: set[ast.stmt], keep: str) -> set[ast.stmt]:
    """Add the calls of removed functions, and the definitions that then serve nothing."""
    names, gone = syntax.find(file.tree, ast.Name), set(removed)
    for definition in file.tree.body:
        name = defined_name(definition)
        uses = [n for n in names if n.id == name and definition not in file.ancestors(n)]
        live = [use for use in uses if gone.isdisjoint(file.ancestors(use))]
        is_orphan = name.startswith("_") and uses and not live
        if definition in gone:
            gone.update(call_statement(file, use) for use in live)
        elif name != keep and (is_orphan or _is_emptied(definition, gone)):
            gone.add(definition)
    return gone if gone == removed else with_dead_code(file, gone, keep)


def call_statement(file: Editor, use: ast.expr) -> ast.stmt:
    call = file.call_of(use)
    if call is None or not isinstance(statement := file.parent(call), ast.Expr):
        raise file.drift(use, "a call that is a statement of its own")
    return statement


def defined_name(statement: ast.stmt) -> str:
    match statement:
        case (
            ast.FunctionDef(name=name)
            | ast.Assign(targets=[ast.Name(name)])
            | ast.AnnAssign(target=ast.Name(name))
        ):
            return name
    return ""


def _is_emptied(definition: ast.stmt, gone: set[ast.stmt]) -> bool:
    body = syntax.effective(definition.body) if isinstance(definition, ast.FunctionDef) else []
    return bool(body) and gone.issuperset(body)
