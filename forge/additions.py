"""A packager's own transforms, added to a target with `--with`."""

import hashlib
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path

from .errors import ForgeError
from .rewrite.context import Context
from .rewrite.engine import apply
from .rewrite.outcome import Drift
from .rewrite.transform import Transform
from .target import Distribution, Target, load_target

_ID = re.compile(r"[A-Za-z0-9][\w.-]*")
_numbers = count()


def load_with(name: str | None, paths: Sequence[str]) -> Target:
    """Each path is a module with a `TRANSFORM`, or a folder of them. Helpers lie in `runtime/`."""
    target = load_target(name)
    known = {transform.id: f"the target {target.name}" for transform in target.transforms}
    for file in dict.fromkeys(file for path in paths for file in _modules(path)):
        transform = _load(file)
        if transform.id in known:
            raise ForgeError(
                f"{file} has the id {transform.id}, as {known[transform.id]} has. Choose another."
            )
        known[transform.id] = str(file)
        target = _with(target, transform, file)
    for transform in map(target.transform, target.additions):
        for id in (id for id in transform.requires if id not in known):
            raise ForgeError(f"{transform.id} requires {id}, and there is no such transform.")
    return target


def _modules(given: str) -> list[Path]:
    if not given:
        raise ForgeError("--with cannot be empty. Is a shell variable unset?")
    path = Path(given).resolve()
    if path.is_file() and path.suffix == ".py":
        return [path]
    if not path.is_dir():
        raise ForgeError(f"--with needs a Python file or a folder, and {given} is neither.")
    if not (files := sorted(path.glob("[!._]*.py"))):
        raise ForgeError(f"{given} holds no Python file with a transform.")
    return files


def _load(file: Path) -> Transform:
    """As a module of a package of its own, so that it can import its neighbours relatively."""
    name = f"_forge_addition_{next(_numbers)}"
    package = sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
    package.__path__.append(str(file.parent))
    spec = spec_from_file_location(f"{name}.transform", file)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    with _blaming(file):
        # Not through the loader, whose bytecode cache misses an edit within the same second.
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    transform = getattr(module, "TRANSFORM", None)
    if not isinstance(transform, Transform):
        raise ForgeError(
            f"{file} has no TRANSFORM = forge.Transform(...). "
            "In a folder, start the name of any other module with an underscore."
        )
    if not _ID.fullmatch(str(transform.id)):
        raise ForgeError(f"{file} has the id {transform.id!r}. Use letters, digits and hyphens.")
    for field in ("files", "triggers", "requires"):
        value = getattr(transform, field)
        if not (isinstance(value, tuple | list) and all(isinstance(item, str) for item in value)):
            raise ForgeError(f"{file} gives {value!r} as `{field}`, which is a tuple of strings.")
    return transform


def _with(target: Target, transform: Transform, file: Path) -> Target:
    def rewrite(context: Context) -> None:
        with _blaming(file):
            apply(transform, context)

    guarded = replace(transform, rewrite=rewrite)
    home = _home(target, transform, file)
    grown = replace(home, transforms=(*home.transforms, guarded))
    helpers = [folder for folder in [file.parent / "runtime"] if folder.is_dir()]
    code = [file, *file.parent.glob("_*.py"), *(f for h in helpers for f in h.rglob("*.py"))]
    digest = hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(code))).hexdigest()
    return replace(
        target,
        **{"distribution" if home is target.distribution else "companion": grown},  # type: ignore[arg-type]
        added_runtimes=tuple(dict.fromkeys([*target.added_runtimes, *helpers])),
        additions={**target.additions, transform.id: f"sha256:{digest}"},
    )


def _home(target: Target, transform: Transform, file: Path) -> Distribution:
    """The distribution whose files it names."""
    tops = {pattern.partition("/")[0] for pattern in transform.files}
    distributions = [*filter(None, [target.distribution, target.companion])]
    for distribution in distributions:
        if tops == {distribution.package}:
            return distribution
    choices = " or all with ".join(f"{distribution.package}/" for distribution in distributions)
    raise ForgeError(f"{file} must have `files` that all start with {choices}.")


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    """A fault in a packager's code is bad input, not a bug of forge's."""
    try:
        with redirect_stdout(sys.stderr):  # stdout is for the patch or the JSON
            yield
    except (Drift, ForgeError, RecursionError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [f for f in frames if Path(f.filename).parent == file.parent]
        place = f"{theirs[-1].filename}:{theirs[-1].lineno}" if theirs else file
        raise ForgeError(f"{place} failed: {type(error).__name__}: {error}") from error
