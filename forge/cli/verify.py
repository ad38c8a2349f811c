import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

import click

from ..errors import ForgeError
from ..folders import find_interpreter
from ..report.text import count, note, plain, show, show_json, styled
from ..verification import Check, Verification, VerifyRequest
from . import options

_COLOURS = {
    "passed": "green",
    "right": "green",
    "not-needed": "cyan",
    "refused": "cyan",
    "warning": "yellow",
}
_UNANSWERED = {"not-needed": "not needed here", "cannot-run": "could not run"}


@click.command("verify")
@options.python
@click.option("--simulate", is_flag=True, help="Use the simulator on the CPU, not a card.")
@click.option("--model", metavar="M", help="Also generate with this model, by name or folder.")
@click.option("--serving", is_flag=True, help="Also judge each request feature in mixed traffic.")
@click.option("--like", metavar="M", help="Judge a tiny twin of this model, from its config alone.")
@click.argument("engine_options", nargs=-1, metavar="[-- ENGINE OPTIONS]")
@options.common
def command(
    target: str | None,
    python: str | None,
    simulate: bool,
    model: str | None,
    serving: bool,
    like: str | None,
    engine_options: tuple[str, ...],
    as_json: bool,
) -> None:
    """Run each transform's probe against what an interpreter has installed."""
    from ..target import load_target

    chosen = load_target(target)
    if chosen.verify is None:
        raise ForgeError(f"The target {chosen.name} has nothing to verify with.")
    for option, name in {"--model": model, "--like": like}.items():
        if name is not None and not name.strip():
            raise ForgeError(f"{option} is empty. Give a model's name or folder.")
    if engine_options and not like:
        raise ForgeError(f"{engine_options[0]!r} is unexpected: only --like takes engine options.")
    interpreter = find_interpreter(python)
    request = VerifyRequest(interpreter, simulate, model, note, serving, like, engine_options)
    note(f"Verifying {request.python} ...")
    verification = _with_unanswered(chosen.verify(request))
    if as_json:
        show_json({"ok": verification.ok, "simulated": simulate, **asdict(verification)})
    else:
        show(_report(verification, simulate))
    sys.exit(0 if verification.ok else 1)


def _with_unanswered(verification: Verification) -> Verification:
    """Name the checks that gave no answer among what was not checked."""
    unanswered = {
        heading: ", ".join(names)
        for result, heading in _UNANSWERED.items()
        if (names := [check.name for check in verification.checks if check.result == result])
    }
    return replace(verification, not_checked=unanswered | verification.not_checked)


def _report(verification: Verification, simulated: bool) -> list[str]:
    checks, not_checked = verification.checks, verification.not_checked
    width = max(map(len, [*verification.facts, *(check.name for check in checks)]), default=0)
    lines = [*_columns(verification.facts, width), "", *_rows(checks, width)]
    lines += ["", _verdict(verification, simulated)]
    if not_checked:
        listed = _columns(not_checked, max(map(len, not_checked)))
        lines += ["", styled("Not checked:", bold=True), *(f"  {line}" for line in listed)]
    return lines


def _columns(entries: Mapping[str, str], width: int) -> list[str]:
    return [
        plain(f"{'' if index else name:{width}}  {line}")
        for name, value in entries.items()
        for index, line in enumerate(value.split("\n"))
    ]


def _verdict(verification: Verification, simulated: bool) -> str:
    checks = [check for check in verification.checks if check.result != "not-needed"]
    where = " (simulated)" if simulated else ""
    if bad := sum(not check.ok for check in checks):
        more = " --json has the tracebacks." if any(check.trace for check in checks) else ""
        verdict = styled(f"Not verified{where}:", "red", bold=True)
        return f"{verdict} {bad} of {count(len(checks), 'check')} did not pass.{more}"
    warnings = sum(check.result == "warning" for check in checks)
    more = f", with {count(warnings, 'warning')}" if warnings else ""
    refused = sum(check.result == "refused" for check in checks)
    more += f"; {count(refused, 'feature')} refused" if refused else ""
    verdict = styled(f"Verified{where}:", "green", bold=True)
    return f"{verdict} {count(len(checks) - warnings - refused, 'check')} passed{more}."


def _rows(checks: Sequence[Check], width: int) -> Iterator[str]:
    column = max([len("not-needed"), *(len(check.result) for check in checks)])
    for check in checks:
        padding = " " * (column - len(check.result))
        result = styled(check.result, _COLOURS.get(check.result, "red")) + padding
        detail = plain(" ".join(check.detail.split()))
        yield f"{plain(check.name):{width}}  {result}  {detail}".rstrip()
