"""What has been judged: vLLM's changes since the plugin's own release, and the known misfits."""

from collections.abc import Iterable
from pathlib import Path

from forge import Baseline, Verdict

from .folders import FOLDERS, ROOT
from .tables import read_table


def _verdicts(paths: Iterable[Path]) -> dict[str, dict[str, Verdict]]:
    """A row gives each form with the first release that has it. Without any, it is for all."""
    table: dict[str, dict[str, Verdict]] = {}
    for row in (row for path in paths if path.exists() for row in read_table(path)["verdicts"]):
        names, forms = row.pop("on"), row.pop("forms", ["any"])
        for name in names:
            table.setdefault(name, {}).update(dict.fromkeys(forms, Verdict(**row)))
    return table


VERDICTS = _verdicts(folder / "verdicts.toml" for folder in FOLDERS)
KNOWN_MISFITS = _verdicts([ROOT / "porting/misfits.toml"])
BASELINES = {it.stem: Baseline(**read_table(it)) for it in ROOT.glob("porting/baselines/*.toml")}
