"""Time a build beside a plain repack, whole-file LibCST and the floor, in one run.

python -m benchmarks.build [--plugin WHEEL] [VERSION]...
"""

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL
from typing import TypeVar

import click
from packaging.version import Version

from forge import Target
from forge.packaging.archive import write_zip
from forge.plan import Plan, make_plan
from forge.sources.cache import cached_wheel
from forge.sources.wheel import read_wheel
from forge.target import load_target
from forge.tree import File, Tree

from . import whole_file

FORGE = [str(Path(sys.executable).with_name("forge"))]
WHEEL = [sys.executable, "-m", "wheel"]
Content = TypeVar("Content")


@click.command()
@click.argument("versions", nargs=-1)
@click.option("--rounds", default=5, show_default=True, help="The median of this many is shown.")
@click.option(
    "--plugin", type=click.Path(exists=True, path_type=Path), help="A wheel of the plugin."
)
def main(versions: tuple[str, ...], rounds: int, plugin: Path | None) -> None:
    # Installed tools have their bytecode; an editable forge must be allowed to write its own.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    target = load_target("hpu")
    for version in versions or ("0.26.0", "0.36.0"):
        with tempfile.TemporaryDirectory() as scratch:
            _report(target, version, plugin, rounds, Path(scratch))
    (help_time,) = _medians({"help": lambda: _run(*FORGE, "--help")}, rounds * 2).values()
    print(f"forge --help: {help_time:.3f} s")


def _report(target: Target, version: str, plugin: Path | None, rounds: int, scratch: Path) -> None:
    wheel = cached_wheel("vllm", Version(version), print)
    tree = read_wheel(wheel, target.distribution)
    tenfold = _tenfold(target, tree, scratch / "tenfold.whl")
    build = [*FORGE, "build", "--target", "hpu", "--out", scratch / "out", "--source"]
    paired = {"forge build, with the plugin": lambda: _run(*build, wheel, "--plugin", plugin)}
    times = _medians(
        {
            "wheel unpack, delete binaries, wheel pack": lambda: _repack(target, wheel, scratch),
            "forge build, from the wheel": lambda: _run(*build, wheel),
            "forge build, from the download cache": lambda: _run(*build, version),
            **(paired if plugin else {}),
            "floor: inflate and hash the kept members": lambda: _floor(target, wheel),
            "forge build, on ten times the tree": lambda: _run(*build, tenfold),
        },
        rounds,
        between=lambda: shutil.rmtree(scratch / "unpacked", ignore_errors=True),
    )
    repack, once, *_, ten_times = times.values()
    times["whole-file LibCST over the changed files"] = whole_file.seconds(_plan(target, tree).main)

    print(f"vLLM {version}{'seconds':>42}  of the repack")
    for name, elapsed in times.items():
        print(f"  {name:44}{elapsed:7.2f}{elapsed / repack:8.2f}")
    print(f"  ten times the tree takes {ten_times / once:.1f}x the time")
    print(f"  peak memory of forge's processes together: {_peak_megabytes(*build, wheel):.0f} MB")


def _plan(target: Target, tree: Tree) -> Plan:
    return make_plan(target, tree, None, [t.id for t in target.transforms], target.label)


def _medians(
    jobs: dict[str, Callable[[], None]], rounds: int, between: Callable[[], None] = lambda: None
) -> dict[str, float]:
    """The jobs take turns, so that a slow spell of the machine hits them alike."""
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            samples[name].append(time.perf_counter() - start)
            between()
            os.sync()  # or the next job waits for this one's writes
    return {name: statistics.median(times) for name, times in samples.items()}


def _run(*command: object) -> None:
    subprocess.run([*map(str, command)], check=True, capture_output=True)


def _repack(target: Target, wheel: Path, scratch: Path) -> None:
    _run(*WHEEL, "unpack", "--dest", scratch / "unpacked", wheel)
    (root,) = (scratch / "unpacked").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        for name in filter(target.distribution.drops, archive.namelist()):
            (root / name).unlink()
    _run(*WHEEL, "pack", "--dest-dir", scratch, root)


def _floor(target: Target, wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if not target.distribution.drops(name):
                hashlib.sha256(archive.read(name))


def _tenfold(target: Target, tree: Tree, path: Path) -> Path:
    """Nine more copies of the package inside it. The transforms that sweep rewrite them too."""

    def with_copies(originals: Mapping[str, Content], count: int) -> dict[str, Content]:
        return dict(originals) | {
            name.replace("/", f"/copy{copy}/", 1): originals[name]
            for copy in range(count)
            for name in sorted(copied & originals.keys())
        }

    # Some code is known only at its own path, and its copies would stop the build.
    copied = set(tree.files)
    while strays := {
        drift.file.replace("/copy0/", "/")
        for outcome in _plan(
            target, replace(tree, sources=with_copies(tree.sources, 1))
        ).main.outcomes
        for drift in outcome.drift
    }.intersection(copied):
        copied -= strays
    files = with_copies(tree.files, 9)
    info = f"{tree.name}-{tree.version}.dist-info"
    files |= {f"{info}/{name}": file for name, file in tree.dist_info.items()}
    record = "".join(f'"{name}",{file.hash},{file.size}\n' for name, file in files.items())
    with path.open("wb") as stream:
        write_zip(stream, files | {f"{info}/RECORD": File.of(record.encode())})
    return path


def _peak_megabytes(*command: object) -> float:
    """The proportional set size, which counts once what a forked helper shares."""
    peak = 0
    with subprocess.Popen([*map(str, command)], stdout=DEVNULL, stderr=DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
                peak = max(peak, sum(map(_pss_kib, [str(process.pid), *children.split()])))
            time.sleep(0.005)
    if not peak:
        raise click.ClickException("Memory cannot be read from /proc here.")
    return peak * 1024 / 1e6


def _pss_kib(pid: str) -> int:
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])


if __name__ == "__main__":
    main()
