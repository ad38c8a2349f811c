"""Install commands that cannot replace the packages that the hardware's vendor supplies."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import Requirement

from .. import metadata
from ..plan import Plan
from ..project import InstallRules


@dataclass
class Installation:
    commands: list[str]
    files: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def installation(
    rules: InstallRules | None,
    installed_version: Callable[[str], str | None],
    folder: Path,
    wheels: Sequence[str],
    requirements: Sequence[Requirement],
) -> Installation:
    def path(name: str) -> str:
        return f"./{folder / name}" if str(folder).startswith("-") else str(folder / name)

    def pip(*words: str) -> str:
        return shlex.join(["pip", "install", *words])

    paths = [path(wheel) for wheel in wheels]
    # pip skips a rebuilt wheel of the same version, so the second step is always needed.
    reinstall = pip("--force-reinstall", "--no-deps", *paths)
    if rules is None:
        return Installation([pip(*paths), reinstall])

    pins = {name: version for name in rules.protected if (version := installed_version(name))}
    constrained = ("-c", path("constraints.txt"))
    result = Installation([pip(*constrained, *paths), reinstall])
    result.files["constraints.txt"] = "".join(f"{name}=={pin}\n" for name, pin in pins.items())
    if rules.protected[0] not in pins:
        result.warnings.append(rules.if_absent)

    resolvable, refusing = split_refusing(rules, pins, requirements)
    if refusing:
        result.files["requirements.txt"] = "".join(f"{line}\n" for line in resolvable)
        result.commands[:1] = [
            pip(*constrained, "-r", path("requirements.txt")),
            pip("--no-deps", *map(str, refusing)),
        ]
        result.warnings += [
            f"{requirement} asks for {need}, which rejects the installed {pins[need.name]}; "
            "the commands install it without that check."
            for requirement in refusing
            for need in _rejected(rules.known_needs(requirement), pins)
        ]
    return result


def split_refusing(
    rules: InstallRules, pins: Mapping[str, str], requirements: Sequence[Requirement]
) -> tuple[list[Requirement], list[Requirement]]:
    """What pip can resolve beside the pins, and what it must install without looking."""
    refusing = [r for r in requirements if _rejected(rules.known_needs(r), pins)]
    needs = [need for r in refusing for need in rules.known_needs(r) if need.name not in pins]
    return [r for r in requirements if r not in refusing] + needs, refusing


def outside_requirements(plan: Plan) -> list[Requirement]:
    """What the forged wheels need, beside each other and without extras."""
    forged = {part.tree.name for part in plan.parts}
    needs = [need for part in plan.parts for need in metadata.requirements(part.metadata)]
    return [need for need in needs if need.name not in forged and not metadata.extra_of(need)]


def _rejected(needs: Sequence[Requirement], pins: Mapping[str, str]) -> list[Requirement]:
    pinned = (need for need in needs if need.name in pins)
    return [n for n in pinned if not n.specifier.contains(pins[n.name], prereleases=True)]
