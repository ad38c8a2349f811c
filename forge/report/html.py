"""A plan as one page for review. It has no script, and loads nothing."""

import difflib
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer
from pygments.token import STANDARD_TYPES

from ..parsing import Source
from ..plan import Plan
from ..rewrite.outcome import Outcome
from . import pairing
from .patch import FileChange
from .text import count, plain

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(plan: Plan) -> str:
    title = _text(" and ".join(f"{part.tree.name} {part.version}" for part in plan.parts))
    shown: set[str] = set()
    sections = [
        _section(plan, outcome, _changes(plan, outcome, shown)) for outcome in plan.outcomes
    ]
    links = "".join(
        f'<a href="#{escape(o.id)}">{_text(o.id)} {_badge(o)}</a>' for o in plan.outcomes
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>forge: {title}</title><style>{_styles()}</style></head>
<body><nav><strong>forge</strong>{links}
<a href="#dropped">Dropped files</a><a href="#requirements">Requirements</a></nav>
<main><h1>{title}</h1>
{_pairing(plan)}{"".join(sections)}{_packaging(plan)}</main></body></html>
"""


def _pairing(plan: Plan) -> str:
    breaks = Counter(mismatch.feature for mismatch in plan.mismatches if mismatch.is_refused)
    rows = [(name, why, str(breaks[name])) for name, why in pairing.refused(plan).items()]
    unproven = "<p>Unproven: this pair passes the check, but was never run.</p>"
    refused = (
        f'<section id="refused"><h2>{count(len(rows), "feature")} refused at start</h2>'
        f"{_listing(('Feature', 'Reason', 'Breaks'), rows)}</section>"
    )
    return (unproven if pairing.is_unproven(plan) else "") + (refused if rows else "")


def _changes(plan: Plan, outcome: Outcome, shown: set[str]) -> list[FileChange]:
    """This transform's own edits, and the added modules that no earlier one has shown."""
    carried = {entry.file for entry in outcome.carried}
    changes = [
        FileChange(
            path, None if draft.is_new and path not in carried else draft.before, draft.after
        )
        for path, draft in [*sorted(outcome.changed.items()), *outcome.tidied.items()]
    ]
    changes += [
        FileChange(path, part.tree.sources[path], None)
        for part in plan.parts
        for path in sorted(outcome.removed & part.removed)
    ]
    for path, data in plan.target.runtime_files(outcome.runtime).items():
        if path in plan.main.changes and path not in shown:
            shown.add(path)
            changes.append(FileChange(path, plan.main.tree.sources.get(path), data))
    return changes


def _section(plan: Plan, outcome: Outcome, changes: list[FileChange]) -> str:
    transform = plan.target.transform(outcome.id)
    facts = {"Fault": transform.fault, "Why": transform.why, "Change": transform.change}
    if not changes:
        facts = {"Evidence": outcome.evidence} if outcome.evidence else {}
    if outcome.id in plan.target.additions:
        facts["Origin"] = "Added with `--with`."
    facts["Carried"] = "; ".join(f"`{c.origin}` of {c.release}" for c in outcome.carried)
    terms = "".join(
        f"<dt>{name}</dt><dd>{_prose(text)}</dd>" for name, text in facts.items() if text
    )
    left = [(f"{site.file}:{site.line}", site.feature, site.reason) for site in outcome.left]
    return (
        f'<section id="{escape(outcome.id)}"><h2>{_text(outcome.id)} {_badge(outcome)}</h2>'
        f"<p>{_prose(transform.summary)}</p><dl>{terms}</dl>{''.join(map(_file, changes))}"
        + (_listing(("Left as it is", "Feature", "Reason"), left) if left else "")
        + "</section>\n"
    )


def _file(change: FileChange) -> str:
    is_new = change.before is None
    tally = f"{'new, ' if is_new else ''}+{change.tally(b'+')} -{change.tally(b'-')}"
    columns = '<col class="number"><col>' * (1 if is_new else 2)
    return (
        f"<details{'' if is_new else ' open'}><summary>{_text(change.path)} <small>{tally}</small>"
        f'</summary><table class="diff">{columns}{"".join(_rows(change))}</table></details>'
    )


def _rows(change: FileChange) -> Iterator[str]:
    old, new = _lines(change.before or b""), _lines(change.after or b"")
    left, right = _highlighted(old), _highlighted(new)
    for index, group in enumerate(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes()):
        if index:
            yield '<tr class="gap"><td colspan="4"></td></tr>'
        for kind, old_start, old_end, new_start, new_end in group:
            removed, added = ("same", "same") if kind == "equal" else ("removed", "added")
            for step in range(max(old_end - old_start, new_end - new_start)):
                before = _cells(left, old_start + step, old_end, removed)
                after = _cells(right, new_start + step, new_end, added)
                yield f"<tr>{'' if change.before is None else before}{after}</tr>"


def _cells(lines: list[str], index: int, end: int, kind: str) -> str:
    if index >= end:
        return '<td class="none"></td><td class="none"></td>'
    return f'<td class="number {kind}">{index + 1}</td><td class="code {kind}">{lines[index]}</td>'


def _lines(data: bytes) -> list[str]:
    return [plain(line.rstrip("\r\n")) for line in io.StringIO(Source(data).text, newline="")]


def _highlighted(lines: list[str]) -> list[str]:
    """Lexed as a whole, so that a hunk inside a multi-line string is coloured as one."""
    result = [""]
    for _, token, value in PythonLexer().get_tokens_unprocessed("\n".join(lines) + "\n"):
        style = STANDARD_TYPES.get(token, "")
        for number, piece in enumerate(value.split("\n")):
            result += [""] if number else []
            is_plain = style in ("", "n", "p", "w") or not piece
            result[-1] += escape(piece) if is_plain else f'<i class="{style}">{escape(piece)}</i>'
    return result


def _packaging(plan: Plan) -> str:
    dropped = [
        (path, f"{size:,}")
        for part in plan.parts
        for path, size in sorted(part.tree.dropped.items())
    ]
    requirements = [
        (part.tree.name, change.old or "", change.new or "removed", change.reason)
        for part in plan.parts
        for change in part.requirement_changes
    ]
    return (
        f'<section id="dropped"><h2>{count(len(dropped), "dropped file")}</h2>'
        f"{_listing(('File', 'Bytes'), dropped)}</section>"
        f'<section id="requirements"><h2>{count(len(requirements), "requirement change")}</h2>'
        f"{_listing(('Of', 'Before', 'After', 'Reason'), requirements)}</section>"
    )


def _listing(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    def row(tag: str, cells: tuple[str, ...]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f'<table class="list">{row("th", header)}{body}</table>' if rows else ""


def _styles() -> str:
    def tokens(style: str) -> str:
        rules = HtmlFormatter(style=style).get_token_style_defs(".code")  # type: ignore[no-untyped-call]
        return "".join(rules)

    layout = files(__package__).joinpath("page.css").read_text("utf-8")
    return (
        f"{layout}@media not (prefers-color-scheme: dark) {{{tokens('default')}}}"
        f"@media (prefers-color-scheme: dark) {{{tokens('github-dark')}}}"
    )


def _badge(outcome: Outcome) -> str:
    return f'<span class="badge {outcome.status.value}">{outcome.status.value}</span>'


def _prose(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", _text(text))


def _text(text: str) -> str:
    return escape(plain(text))
