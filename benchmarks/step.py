"""Time the host's work for a step of decoding, stock beside forged, in one run.

FORGE_TEST_PLUGIN_WHEEL=vllm_gaudi-0.26.0-py3-none-any.whl python -m benchmarks.step
"""

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from subprocess import PIPE
from typing import Any

import click

from tests.support.releases import LATER, ROOT
from tests.support.traffic import VERSION, pair, variables

MARK = "result: "
PAIRS = ("stock", VERSION), ("forged", VERSION), ("forged", LATER[-1])


@click.command()
@click.option("--rows", multiple=True, default=(8, 64, 128, 256), show_default=True)
@click.option("--context", "contexts", multiple=True, default=(2000, 20_000), show_default=True)
@click.option("--rounds", default=5, show_default=True, help="The median of this many is shown.")
@click.option("--graphs", is_flag=True, help="Count the compiled graphs instead.")
def main(rows: tuple[int, ...], contexts: tuple[int, ...], rounds: int, graphs: bool) -> None:
    if "FORGE_TEST_PLUGIN_WHEEL" not in os.environ:
        raise click.UsageError("Set FORGE_TEST_PLUGIN_WHEEL to a wheel of Intel's plugin v0.26.0.")
    if graphs:
        for name, version in PAIRS:
            with _engine(pair(name, version), "graph_count") as count:
                print(name, version, "{} in the warm-up, {} after it".format(*count()), flush=True)
    else:
        _time(rows, contexts, rounds)


def _time(rows: tuple[int, ...], contexts: tuple[int, ...], rounds: int) -> None:
    with ExitStack() as stack:
        timers = [stack.enter_context(_engine(pair(*it), "host_work")) for it in PAIRS]
        print("For each: milliseconds a step and their share of stock's; the same with the")
        print("simulator's time for each operator; and the operators")
        print(f"{'rows  context':>22} |{' |'.join(f'{name:>25} {at}' for name, at in PAIRS)}")
        for count, context, arriving in product(rows, contexts, (False, True)):
            # The engines take turns, so that a slow spell of the machine hits them alike.
            samples = [[it(count, context, arriving) for it in timers] for _ in range(rounds)]
            medians = [
                [*map(statistics.median, zip(*own, strict=True))]
                for own in zip(*samples, strict=True)
            ]
            cells = " |".join(_cell(it, medians[0]) for it in medians)
            print(f"{'arriving' * arriving:<9}{count:>4}{context:>9} |{cells}", flush=True)


def _cell(own: list[float], stock: list[float]) -> str:
    times = (f"{own[at] * 1000:8.2f} {own[at] / stock[at]:4.2f}" for at in (0, 1))
    return f"{''.join(times)}{own[2]:6.0f}"


@contextmanager
def _engine(environment: Any, program: str) -> Iterator[Callable[..., list[float]]]:
    def ask(*case: object) -> list[float]:
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), f"{json.dumps(case)}\n".encode())
        for line in process.stdout:
            if line.startswith(MARK):
                return [*json.loads(line.removeprefix(MARK))]
            log.write(line)
        log.seek(0)
        raise click.ClickException(f"An engine has ended:\n{log.read()[-4000:]}")

    command = [environment.python, "-m", f"benchmarks.{program}"]
    options: dict[str, Any] = {"env": variables(environment), "cwd": ROOT, "text": True}
    with (
        tempfile.TemporaryFile("a+") as log,
        subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=log, **options) as process,
    ):
        yield ask


if __name__ == "__main__":
    main()
