"""The version of a checkout. Git outranks files, which an earlier build may have left behind."""

import ast
import os
from contextlib import suppress
from pathlib import Path

from packaging.metadata import parse_email
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..errors import ForgeError
from ..parsing import parse
from ..project import Project
from ..texts import read_text
from . import git
from .checks import parse_version

_VARIABLE = "SETUPTOOLS_SCM_PRETEND_VERSION"


def stored_versions(root: Path, version_file: str) -> dict[str, Version]:
    """What the files of an earlier build say, by their names."""
    texts = {}
    if (path := root / "PKG-INFO").is_file():
        texts[path.name] = str(parse_email(read_text(path))[0].get("version"))
    if (path := root / version_file).is_file():
        for node in ast.walk(parse(path.read_bytes(), str(path))):
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__version__":
                texts.setdefault(version_file, ast.unparse(node.value).strip("'"))
    versions = {}
    for name, text in texts.items():
        with suppress(InvalidVersion):  # such as a placeholder, or code that computes it
            versions[name] = Version(text)
    return versions


def checkout_version(
    root: Path, distribution: Project, declared: Version | None, stored: dict[str, Version]
) -> Version:
    named = f"{_VARIABLE}_FOR_{canonicalize_name(distribution.name).replace('-', '_').upper()}"
    # The variable without a name is meant for the main distribution.
    variable = named if distribution.is_companion else _VARIABLE
    if version := _given(named) or _given(variable) or declared:
        return version

    if tags := git.tags_here(root):
        agreeing = (found for found in stored.values() if Version(found.public) in tags)
        return next(agreeing, max(tags, key=lambda tag: (not tag.is_prerelease, tag)))
    last = git.last_tag(root)
    current = (found for found in stored.values() if not last or found >= last)
    if version := next(current, None) or _given(_VARIABLE):
        return version

    how = f"{variable}=<version> forge ..."
    if refusal := git.refusal(root):
        raise ForgeError(
            f"Cannot read the tag of {root}. Mend that, or give a version ({how}); {refusal}."
        )
    problem = "has no version"
    if stored:
        said = " and ".join(f"{name} says {found}" for name, found in stored.items())
        problem = f"is later than its tag v{last}, but {said}"
    raise ForgeError(f"The checkout {root} {problem}. Check out a release tag, or give one: {how}")


def _given(variable: str) -> Version | None:
    text = os.environ.get(variable)
    return parse_version(text, variable) if text else None
