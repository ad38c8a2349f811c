"""The views of `releases.toml`."""

from .folders import ROOT
from .tables import read_table

_TABLE = read_table(ROOT / "releases.toml")

DEFAULT: str = _TABLE["default"]
PLUGIN_OF: dict[str, str] = {release: it["plugin"] for release, it in _TABLE["releases"].items()}
OLDEST, *_, NEWEST = PLUGIN_OF
PINNED: list[str] = [release for release, it in _TABLE["releases"].items() if it.get("pinned")]
PORTED = [release for release, tag in PLUGIN_OF.items() if release != tag]
PROVEN = {tag: [it for it in PLUGIN_OF if PLUGIN_OF[it] == tag] for tag in PLUGIN_OF.values()}
