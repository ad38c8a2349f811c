"""Meet the requirements that the forged wheels bring with them. pip chooses, and only downloads."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion

from ..errors import ForgeError
from ..packaging.install import split_refusing
from ..project import InstallRules
from ..sources.pip import pip_variables
from .places import Places

_WAY_ON = "Nothing was changed. To install without that, pass --no-deps."


@dataclass(frozen=True)
class Requirements:
    places: Places
    rules: InstallRules

    def unmet(self, requirements: Iterable[Requirement]) -> list[Requirement]:
        applying = filter(self._applies, requirements)
        return [r for r in applying if not _allows(r.specifier, self.places.version(r.name))]

    def resolve(self, wanted: Sequence[Requirement], kept: Sequence[Requirement]) -> dict[str, str]:
        """The versions to install for `wanted`, so that `kept` and the protected ones stay met."""
        pins = {name: v for name in self.rules.protected if (v := self.places.version(name))}
        resolvable, refusing = split_refusing(self.rules, pins, wanted)
        limits = [f"{name}=={pin}" for name, pin in pins.items()]
        limits += [f"{r.name}{r.specifier}" for r in filter(self._applies, kept)]
        versions: dict[str, str] = {}
        with tempfile.TemporaryDirectory() as folder:
            constraints, report = Path(folder, "constraints.txt"), Path(folder, "report.json")
            constraints.write_text("\n".join(limits))
            for group, option in ((resolvable, f"-c{constraints}"), (refusing, "--no-deps")):
                if group:
                    self._pip(group, "install", "--dry-run", f"--report={report}", option)
                    chosen = (it["metadata"] for it in json.loads(report.read_bytes())["install"])
                    versions |= {str(canonicalize_name(m["name"])): m["version"] for m in chosen}
        if touched := sorted(versions.keys() & set(self.rules.protected)):
            raise ForgeError(
                f"The requirements would bring in {' and '.join(touched)} from the package index, "
                f"which forge never installs. Install the build for your hardware first. {_WAY_ON}"
            )
        return versions

    def download(self, versions: Mapping[str, str], folder: Path) -> list[Path]:
        pins = [Requirement(f"{name}=={version}") for name, version in versions.items()]
        self._pip(pins, "wheel", "--no-deps", f"--wheel-dir={folder}")
        return sorted(folder.glob("*.whl"))

    def broken_by(self, versions: Mapping[str, str], besides: Collection[str]) -> list[str]:
        """A sentence for each other installed package that rejects one of these versions."""
        return [
            f"{other.name} requires {need}, which rejects {versions[name]}."
            for other in self.places.distributions()
            if canonicalize_name(other.name or "") not in {*versions, *besides}
            for need in filter(self._applies, _parsed(other.requires or ()))
            if (name := canonicalize_name(need.name)) in versions
            and not _allows(need.specifier, versions[name])
        ]

    def _applies(self, requirement: Requirement) -> bool:
        version = self.places.interpreter.version
        markers = {
            "extra": "",
            "python_full_version": version,
            "python_version": ".".join(version.split(".")[:2]),
        }
        return not requirement.marker or requirement.marker.evaluate(markers)

    def _pip(self, requirements: Sequence[Requirement], *arguments: str) -> None:
        """forge's own pip, run in the environment's interpreter, which needs none."""
        words = list(map(str, requirements))
        options = [f"--python={self.places.interpreter.executable}", "--no-input", "--no-color"]
        variables = pip_variables() | {
            "PIP_CONSTRAINT": os.environ.get("PIP_CONSTRAINT", ""),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        ran = subprocess.run(
            [sys.executable, "-m", "pip", *options, *arguments, *words],
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        if ran.returncode:
            lines = ran.stderr.strip().splitlines()
            errors = [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR: ")]
            said = " ".join(errors[:1] or lines[-1:]).rstrip(".")
            raise ForgeError(f"pip could not get {', '.join(words)}: {said}. {_WAY_ON}")


def _allows(specifier: SpecifierSet, version: str | None) -> bool:
    try:
        return version is not None and specifier.contains(version, prereleases=True)
    except InvalidVersion:
        return not specifier


def _parsed(lines: Iterable[str]) -> list[Requirement]:
    requirements = []
    for line in lines:
        with suppress(InvalidRequirement):
            requirements.append(Requirement(line))
    return requirements
