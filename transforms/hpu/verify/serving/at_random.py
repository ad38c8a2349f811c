"""Send random traffic to one engine, and print each fault. The status is 1 if there is any."""

import argparse
import sys
from collections import Counter
from random import Random

from . import drawing
from .engines import ENGINES
from .traffic import Died, Refused
from .trial import trial

WAVE_SIZE = 20
MARK = "traffic:"  # vLLM logs to both streams


def say(lines: str) -> None:
    print("\n".join(f"{MARK} {line}" for line in lines.splitlines()), flush=True)


def run(name: str, seed: int, waves: range, on_card: bool) -> int:
    """Gives the number of faults."""
    counts: Counter[str] = Counter(faults=0)

    def report(where: str, fault: str) -> None:
        counts["faults"] += 1
        say(f"WRONG {name} --seed {seed} {where}: {fault}")

    with trial(ENGINES[name], on_card) as tried:
        judge = tried.new_judge()
        for number in waves:
            wave = drawing.wave(Random(f"{name} {seed} {number}"), tried.engine, WAVE_SIZE)
            setting = f"wave: budgets {wave.budgets}, free blocks {wave.free_blocks}"
            try:
                verdicts = tried.run(wave, judge)
            except Refused as refusal:
                report("at the start", "{}\n{}".format(*refusal.args))
                break
            except Died as end:
                report(f"--wave {number}", "the engine died: {}\n{}".format(*end.args) + setting)
                continue
            for index, verdict in enumerate(verdicts):
                answer = verdict.answer
                counts.update(["requests", *answer.events, *["aborted"] * answer.aborted])
                counts["tokens"] += sum(len(one.tokens) for one in answer.completions.values())
                if fault := verdict.fault or (answer.refusal and f"refused: {answer.refusal}"):
                    where = f"--wave {number}, request {index}"
                    report(where, f"{fault}\n{verdict.describe()}\n{setting}")
        for fault in judge.pool.faults():
            report(f"--count {len(waves) * WAVE_SIZE}", fault)
    say(f"{name}: " + ", ".join(f"{count} {what}" for what, count in counts.items()))
    return counts["faults"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="+", choices=ENGINES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100, help="requests for each engine")
    parser.add_argument("--wave", type=int, help=f"send only this wave of {WAVE_SIZE} requests")
    parser.add_argument("--card", action="store_true")
    given = parser.parse_args()
    waves = range(-(-given.count // WAVE_SIZE))
    if given.wave is not None:
        waves = range(given.wave, given.wave + 1)
    sys.exit(bool(sum(run(name, given.seed, waves, given.card) for name in given.engines)))


if __name__ == "__main__":
    main()
