"""Read an installed distribution, also an editable one."""

import json
import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..errors import ForgeError
from ..project import Project
from ..record import parse_record
from ..texts import read_text
from ..tree import Tree
from .checks import some
from .folder import is_bytecode, list_checkout, read_file, read_folder, walk

_INSTALLER_FILES = {
    "INSTALLER",
    "RECORD",
    "RECORD.jws",
    "RECORD.p7s",
    "REQUESTED",
    "direct_url.json",
    "uv_build.json",
    "uv_cache.json",
}


def read_installed(folder: Path, distribution: Project) -> Tree:
    """`folder` is the distribution's dist-info, or its egg-link."""
    if folder.suffix == ".egg-link":
        from .checkout import read_checkout

        return read_checkout(
            Path(os.fsdecode(folder.read_bytes()).partition("\n")[0]), distribution
        )
    site, package = folder.parent, distribution.package
    names = (name.partition("/")[2] for name in walk(site, [folder.name]))
    dist_info = {name: read_file(folder / name) for name in names if name not in _INSTALLER_FILES}
    checkout = editable_checkout(folder)
    if checkout or not (folder / "RECORD").is_file():
        root = checkout or site
        if not (root / package).is_dir():
            raise ForgeError(
                f"{distribution.name} is installed from {root}, which has no {package}/."
            )
        top_level = folder / "top_level.txt"
        modules = read_text(top_level).split() if top_level.is_file() else []
        listing = list_checkout(root, package, {package, *filter(str.isidentifier, modules)})
        return read_folder(root, listing, dist_info, distribution)

    record = parse_record(folder, (folder / "RECORD").read_bytes())
    # What lies outside site-packages are scripts, which installers make from the entry points.
    outside = ("../", "/", "bin/", f"{folder.name}/")
    listing = {n: h for n, h in record.items() if not n.startswith(outside) and not is_bytecode(n)}
    tree = read_folder(site, listing, dist_info, distribution)
    unlisted = (name for name in walk(site, [package]) if name not in listing)
    if data := [n for n in unlisted if not n.endswith(".py") and not distribution.drops(n)]:
        tree.warnings.append(f"Left out, as RECORD does not list them: {some(data)}.")
    return tree


def editable_checkout(dist_info: Path) -> Path | None:
    path = dist_info / "direct_url.json"
    if not path.is_file():
        return None
    try:
        origin = json.loads(path.read_bytes())
        is_editable = origin.get("dir_info", {}).get("editable")
        return Path(unquote(urlsplit(origin["url"]).path)) if is_editable else None
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        raise ForgeError(f"{path} is malformed. Reinstall the package.") from error
