"""Put log lines all over a module, as upstream might."""

import ast


def with_log_lines(text):
    """One above and one below each statement of a function. The second shows its variables."""
    lines, added = text.splitlines(keepends=True), {}
    for function in ast.walk(ast.parse(text)):
        for statement in _statements(function) if isinstance(function, ast.FunctionDef) else ():
            first = min(it.lineno for it in [statement, *getattr(statement, "decorator_list", ())])
            indent, rest = _split(lines[first - 1])
            if len(indent) == statement.col_offset and not rest.startswith("elif"):
                added.setdefault(first - 1, {}).setdefault(indent, [])
                added.setdefault(statement.end_lineno, {})[indent] = _shown(function, statement)
    for at, by_indent in sorted(added.items(), reverse=True):
        lines[at:at] = [
            f"{indent}logger.debug({', '.join([repr('%s' * len(shown)), *shown])})\n"
            for indent, shown in sorted(by_indent.items(), reverse=True)
        ]
    return "".join(lines)


def _statements(function):
    for node in ast.walk(function):
        is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if isinstance(node, ast.stmt) and node is not function and not is_text:
            yield node


def _shown(function, statement):
    """The parameters that a simple statement reads, and the variables that it sets or fills."""
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
        return []
    names = {it.arg for it in function.args.args} | {
        target.id
        for node in ast.walk(function)
        for target in [*getattr(node, "targets", ()), getattr(node, "target", None)]
        if isinstance(target, ast.Name) and isinstance(node, ast.stmt)
    }
    used = {it.id for it in ast.walk(statement) if isinstance(it, ast.Name)}
    return [f"describe({name})" for name in sorted(used & names)]


def _split(line):
    rest = line.lstrip()
    return line[: len(line) - len(rest)], rest
