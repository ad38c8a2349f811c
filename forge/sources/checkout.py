"""Read a source checkout. Its `setup.py` is parsed, never run."""

import ast
import os
import re
import sys
from email.parser import BytesHeaderParser
from pathlib import Path
from typing import Any, TypeVar

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import Version
from pyproject_metadata import ConfigurationError, StandardMetadata

from ..errors import ForgeError
from ..parsing import parse
from ..project import Project
from ..tree import File, Tree
from . import checks
from .folder import check_links, git, list_checkout, read_file, read_folder

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Node = TypeVar("Node", bound=ast.AST)
_VERSION_VARIABLE = "SETUPTOOLS_SCM_PRETEND_VERSION"


def read_checkout(root: Path, distribution: Project) -> Tree:
    package = distribution.package
    project = _project(root)
    checks.check_project(root, project.name, distribution)
    version = _version(root, project, package)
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
    version_file = f"{package}/_version.py"
    generated = {} if version_file in listing else {version_file: _version_module(version)}
    return read_folder(root, listing, dist_info, distribution, generated)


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


def _version(root: Path, project: StandardMetadata, package: str) -> Version:
    if given := os.environ.get(_VERSION_VARIABLE):
        return checks.parse_version(given, _VERSION_VARIABLE)
    if (path := root / "PKG-INFO").is_file():
        headers = BytesHeaderParser().parsebytes(path.read_bytes())
        return checks.parse_version(str(headers["Version"]), path)
    if (path := root / package / "_version.py").is_file():
        for assignment in _nodes(path, ast.Assign):
            if ast.unparse(assignment.targets[0]) == "__version__":
                return checks.parse_version(ast.unparse(assignment.value).strip("'"), path)
    if "version" not in project.dynamic and project.version:
        return project.version
    if tag := git(root, "describe", "--tags", "--exact-match", "--match", "v[0-9]*"):
        return checks.parse_version(tag.strip(), f"The tag of {root}")
    raise ForgeError(
        f"The checkout {root} has no version. Check out a release tag, or give one: "
        f"{_VERSION_VARIABLE}=<version> forge ..."
    )


def _version_module(version: Version) -> bytes:
    """What setuptools-scm would have written during a build."""
    return f"__version__ = {str(version)!r}\n__version_tuple__ = {version.release}\n".encode()


def _setup_literals(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    wanted = ("entry_points", "extras_require", "py_modules")
    calls = [c for c in _nodes(path, ast.Call) if ast.unparse(c.func).split(".")[-1] == "setup"]
    keywords = [keyword for call in calls for keyword in call.keywords if keyword.arg in wanted]
    try:
        return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
    except ValueError as error:
        raise ForgeError(
            f"{path} computes one of {', '.join(wanted)}, and forge does not run it. "
            "Install the checkout, and pass that environment."
        ) from error


def _nodes(path: Path, kind: type[Node]) -> list[Node]:
    tree = parse(path.read_bytes(), str(path))
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def _requirements(path: Path) -> list[Requirement]:
    if not path.is_file():
        raise ForgeError(f"{path} is missing, so the requirements are unknown.")
    requirements = []
    for line in path.read_text("utf-8-sig", errors="replace").splitlines():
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
