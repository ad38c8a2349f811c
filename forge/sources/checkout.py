"""Read a source checkout. Its `setup.py` is parsed, never run."""

import ast
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version
from pyproject_metadata import ConfigurationError, StandardMetadata

from ..errors import ForgeError
from ..parsing import parse
from ..project import Project
from ..texts import read_text
from ..tree import File, Tree
from . import checks
from .folder import check_links, list_checkout, list_tracked, read_file, read_folder
from .versions import checkout_version, stored_versions

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def read_checkout(root: Path, distribution: Project) -> Tree:
    package = distribution.package
    # Refuses a checkout that lacks one; a missing setup.py would cost the entry points in silence.
    list_tracked(root, ["pyproject.toml", "setup.py", distribution.requirements_file])
    project = _project(root)
    checks.check_project(root, project.name, distribution)
    version_file = f"{package}/_version.py"
    stored = stored_versions(root, version_file)
    declared = None if "version" in project.dynamic else project.version
    version = checkout_version(root, distribution, declared, stored)
    setup = _setup_literals(root / "setup.py")
    modules = sorted({package, *filter(str.isidentifier, setup.get("py_modules", ()))})

    project.version, project.dynamic = version, []
    if not project.dependencies:
        project.dependencies = _requirements(root / distribution.requirements_file)
    for extra, lines in setup.get("extras_require", {}).items():
        project.optional_dependencies[extra] = [_requirement(line, "setup.py") for line in lines]
    licences = [path.as_posix() for path in project.license_files or ()]
    check_links(root, licences)
    dist_info = {f"licenses/{name}": read_file(root / name) for name in licences}
    dist_info["METADATA"] = File.of(bytes(project.as_rfc822()))
    dist_info["entry_points.txt"] = File.of(_entry_points(project, setup).encode())
    dist_info["top_level.txt"] = File.of("".join(f"{name}\n" for name in modules).encode())

    listing = list_checkout(root, package, modules)
    stale = {name: found for name, found in stored.items() if found.public != version.public}
    is_current = version_file in listing and version_file not in stale
    generated = {} if is_current else {version_file: _version_module(version)}
    tree = read_folder(root, listing, dist_info, distribution, generated)
    conflicts = [
        f"{name} says {found}, but {distribution.name} is built as {version}."
        for name, found in stale.items()
    ]
    return replace(tree, warnings=conflicts + tree.warnings)


def _project(root: Path) -> StandardMetadata:
    path = root / "pyproject.toml"
    if not path.is_file():
        raise ForgeError(
            f"{root} has neither a pyproject.toml nor a .dist-info folder, so its version and "
            "requirements are unknown. Pass a wheel, an environment or a whole checkout."
        )
    try:
        return StandardMetadata.from_pyproject(tomllib.loads(path.read_text("utf-8-sig")), root)
    except (ConfigurationError, ValueError) as error:
        raise ForgeError(f"{path} is not valid: {error}") from error


def _version_module(version: Version) -> bytes:
    """What setuptools-scm would have written during a build."""
    return f"__version__ = {str(version)!r}\n__version_tuple__ = {version.release}\n".encode()


def _setup_literals(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    wanted = ("entry_points", "extras_require", "py_modules")
    nodes = ast.walk(parse(path.read_bytes(), str(path)))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    calls = [call for call in calls if ast.unparse(call.func).split(".")[-1] == "setup"]
    keywords = [keyword for call in calls for keyword in call.keywords if keyword.arg in wanted]
    try:
        return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
    except ValueError as error:
        raise ForgeError(
            f"{path} computes one of {', '.join(wanted)}, and forge does not run it. "
            "Install the checkout, and pass that environment."
        ) from error


def _requirements(path: Path) -> list[Requirement]:
    if not path.is_file():
        raise ForgeError(f"{path} is missing, so the requirements are unknown.")
    requirements = []
    for line in read_text(path).splitlines():
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if line and not line.startswith("--"):
            requirements.append(_requirement(line, path))
    return requirements


def _requirement(line: str, origin: object) -> Requirement:
    try:
        return Requirement(line)
    except InvalidRequirement:
        raise ForgeError(f"{origin} has a line that is no requirement: {line!r}.") from None


def _entry_points(project: StandardMetadata, setup: dict[str, Any]) -> str:
    declared = {"console_scripts": project.scripts, **project.entrypoints}
    groups = {group: [f"{k} = {v}" for k, v in items.items()] for group, items in declared.items()}
    groups |= setup.get("entry_points", {})
    return "\n".join(
        f"[{group}]\n" + "\n".join([*lines, ""]) for group, lines in groups.items() if lines
    )
